// The documents' controls and list. All that they show follows from the page's address.
{
  const PAGE = 25;
  const PAGE_EXAMPLES = 200;
  const FAULT_KEYS = ["lowers", "cause", "detail", "strict", "entity", "threshold", "counts", "candidates"];
  const SHOWN = "shown";
  const PRINT_WIDTH = "640px";
  const byId = (id) => document.getElementById(id);
  const [list, search] = ["passages", "search"].map(byId);
  const format = (count) => count.toLocaleString("en");
  const counted = (count, noun) => `${format(count)} ${noun}${count === 1 ? "" : "s"}`;
  const isChoice = ([key]) => /^choice\d*$/.test(key);
  const views = new Map();
  const viewOf = (name) => {
    const embedded = data.views.find((each) => each.name === name) ?? data.views[0];
    if (!views.has(embedded)) views.set(embedded, new View(embedded));
    return views.get(embedded);
  };

  let view, query, selection;
  let drawings = [];
  let cameFrom = null;

  // The menu among the figures that offers the same pairs as a view, if there is one.
  const choiceOf = (name) => [...document.querySelectorAll(".choice")].find((each) => each.dataset.view === name);

  // What a view shows before anything is chosen in it.
  function openingOf(own) {
    const chosen = choiceOf(own.name)?.querySelector("select").value;
    return own.opening.map(([key, value]) => [key, key === own.scope?.key ? (chosen ?? value) : value]);
  }

  function open(filter, isStep = true, section = "documents") {
    const next = new URLSearchParams([...filter, ...[...address.query].filter(isChoice)]);
    const own = viewOf(next.get("view"));
    const choice = choiceOf(own.name);
    if (choice && next.has(own.scope.key)) next.set(choice.dataset.key, next.get(own.scope.key));
    address.set(section, next, isStep);
  }

  // The same filter, but with these values for some keys.
  function change(values, isStep = true, section = undefined) {
    const kept = [...query].filter(([key]) => !Object.hasOwn(values, key));
    const added = Object.entries(values).flatMap(([key, some]) => some.map((each) => [key, each]));
    open([...kept, ...added], isStep, section);
  }

  function refresh() {
    const wanted = viewOf(address.query.get("view"));
    const filter = [...address.query].filter((each) => !isChoice(each) && each[0] !== SHOWN);
    const next = new URLSearchParams(address.query.get("view") === wanted.name ? filter : openingOf(wanted));
    if (String(next) === String(query)) return;
    query = next;
    if (wanted !== view) buildControls((view = wanted));
    selection = new Selection(view, query);
    showControls();
    showStatus();
    drawings = [];
    list.replaceChildren();
    showMore(Number(address.query.get(SHOWN)) || undefined);
  }

  function showStatus() {
    const { passages, found, hits, total, groupSize, byOutcome } = selection;
    const documents = documentsOf(passages);
    const places = (count) =>
      view.scope && selection.scopes.length !== 1 ? counted(count, "listing") : counted(count, "document");
    const shownKinds = byOutcome.filter((each) => selection.hasOutcome(each));
    const areFaults = shownKinds.every(({ outcome }) => view.faults.includes(outcome));
    const noun = areFaults && !selection.wantsAll ? view.noun : "example";
    const [held, all] = groupSize === null ? [hits, total] : [documents, groupSize];
    let said = groupSize === null ? `${counted(hits, noun)} in ${places(documents)}.` : `${places(documents)}, with ${counted(hits, noun)}.`;
    if (!passages.length) said = all ? "The sample has none of these." : "Nothing here matches.";
    if (selection.search && found.length && !passages.length) {
      said = `The filters hide ${places(documentsOf(found))} with this text.`;
    } else if (all > held) {
      said += ` Left out: ${format(all - held)} of ${format(all)}.`;
    } else if (groupSize === null && !selection.isCounted && (view.isSample || view.isAbridged)) {
      said += " Only what this page holds was searched.";
    }
    byId("status").textContent = said;
  }

  function button(className, action, ...children) {
    const made = element("button", className, ...children);
    made.type = "button";
    made.addEventListener("click", action);
    return made;
  }

  const menusOf = ({ scope, facets }) => [scope, ...facets].filter((facet) => facet?.isMenu);
  const nameOf = (facet, value) => facet.names.get(value) ?? value;

  function buildControls() {
    for (const [at, tab] of [...byId("views").children].entries()) {
      tab.setAttribute("aria-pressed", data.views[at].name === view.name);
    }
    const { lead, faults, noun } = view;
    const values = view.valuesOf(lead);
    const isMixed = faults.length < values.length;
    const chips = [
      ...(faults.length > 1 ? [[`All ${noun}s`, faults]] : []),
      ...values.map((value) => [null, [value]]),
      ...(isMixed ? [["Everything", []]] : []),
    ];
    byId("outcomes").setAttribute("aria-label", lead.title);
    byId("outcomes").replaceChildren(
      ...chips.map(([name, own]) => {
        const choose = () => change({ [lead.key]: own });
        return Object.assign(button("chip", choose, element("bdi"), " ", element("span")), { own, words: name });
      }),
    );
    byId("menus").replaceChildren(
      ...menusOf(view).map((facet) => {
        const options = view.valuesOf(facet).map((each) => new Option(nameOf(facet, each), each));
        const menu = element("select", "", new Option(`Any ${facet.title.toLowerCase()}`, ""));
        for (const option of options) menu.append(option);
        menu.id = facet.key;
        menu.setAttribute("aria-label", facet.title);
        // A label from the menu takes the place of those that a figure set.
        const replaced = facet.key === "label" ? { gold: [], pred: [], counted: [], scored: [] } : {};
        menu.addEventListener("change", () =>
          change({ ...replaced, [facet.key]: menu.selectedIndex ? [menu.value] : [] }),
        );
        return menu;
      }),
    );
    const sample =
      `This page holds a sample, from ${format(view.documentsHeld)} of ` +
      `${counted(view.documents, view.scope ? "listing" : "document")}. It left out ` +
      `${counted(view.leftOut, "example")}, ${format(view.faultsLeftOut)} of them ${noun}s. ` +
      "Every figure counts them all.";
    const abridged = "Long documents are shortened: text far from the start of any span is left out.";
    const notes = [view.note, view.isSample && sample, view.isAbridged && abridged].filter(Boolean);
    byId("left-out").textContent = notes.join(" ");
    byId("left-out").hidden = !notes.length;
  }

  function showControls() {
    const { outcomes, byOutcome } = selection;
    const { key, names } = view.wordsFor(selection.scopes);
    for (const [at, each] of document.querySelectorAll("#documents .key span").entries()) {
      Object.assign(each, { textContent: key[at], hidden: !key[at] });
    }
    // A button changes nothing but the outcome, so its count is that of the selection that it opens.
    const chips = [...byId("outcomes").children];
    const same = chips.find(({ own }) => String(own.toSorted()) === String(outcomes.toSorted()));
    for (const chip of chips) {
      const { own, words } = chip;
      chip.firstElementChild.textContent = words ?? names.get(own[0]) ?? own[0];
      chip.setAttribute("aria-pressed", same ? chip === same : own.length === 1 && outcomes.includes(own[0]));
      const count = sum(byOutcome.filter(({ outcome }) => !own.length || own.includes(outcome)));
      chip.lastElementChild.textContent = format(count);
    }
    const typed = query.get("search") ?? "";
    if (search.value !== typed) search.value = typed;
    const inMenus = menusOf(view).filter((facet) => {
      const [menu, wanted] = [byId(facet.key), query.getAll(facet.key)];
      menu.value = wanted.length === 1 ? wanted[0] : "";
      const isShown = menu.selectedIndex > 0;
      if (!isShown) menu.selectedIndex = 0;
      return isShown;
    });
    const group = selection.group !== null && { key: GROUP, title: "Documents", names: new Map() };
    const others = [view.scope, ...view.facets.slice(1), group].filter(
      (facet) => facet && query.has(facet.key) && !inMenus.includes(facet),
    );
    byId("narrowings").replaceChildren(
      ...others.map((facet) => {
        const names = query.getAll(facet.key).map((value) => nameOf(facet, value));
        const remove = () => {
          change({ [facet.key]: [] });
          search.focus({ preventScroll: true });
        };
        const phrase = facet.title.includes("{}") ? facet.title : `${facet.title}: {}`;
        const chip = button("chip", remove, element("bdi", "", phrase.replace("{}", () => names.join(" or "))), " ×");
        chip.title = "Remove this filter";
        return chip;
      }),
    );
  }

  // Draws the next page of passages, or `count` of them. Returns the first of the new ones.
  function showMore(count) {
    let room = count ? Infinity : PAGE_EXAMPLES;
    const next = selection.passages.slice(drawings.length, drawings.length + (count ?? PAGE)).filter((each) => {
      const hasRoom = room > 0;
      room -= each.examples.length;
      return hasRoom;
    });
    const fresh = next.map((passage) => drawPassage(passage, selection));
    list.append(...fresh.map((each) => each.node));
    drawings.push(...fresh.map((each) => each.drawing));
    Drawing.layOut(fresh.map((each) => each.drawing));
    const rest = selection.passages.length - drawings.length;
    byId("longer").hidden = !rest;
    byId("more").textContent = `Show more (${format(rest)} left)`;
    return fresh[0]?.node;
  }

  // A ratio stands for what lowers it; where nothing does, for what was right.
  function filterOf(figure) {
    const filter = JSON.parse(figure.dataset.show);
    const own = viewOf(filter[0][1]);
    const { total, passages, isCounted } = new Selection(own, new URLSearchParams(filter));
    if ("count" in figure.dataset || total || passages.length || (!isCounted && own.isSample)) return filter;
    return filter.filter(([key]) => ![own.lead.key, ...FAULT_KEYS].includes(key));
  }

  document.addEventListener("click", ({ target }) => {
    if (!target.closest(".tag, .detail")) closeDetail();
    const figure = target.closest("[data-show]") ?? target.closest(".opens")?.querySelector("[data-show]");
    if (!figure) return;
    cameFrom = figure;
    byId("back").hidden = false;
    // A point of a plot first tells its figures, where it is.
    const isPoint = figure.matches("circle");
    open(filterOf(figure), true, isPoint ? figure.closest("section").id : undefined);
    if (!isPoint) goTo(byId("documents"));
  });
  document.addEventListener("keydown", ({ key }) => key === "Escape" && closeDetail());
  // Typing is one step in the history, however many letters it takes.
  search.addEventListener("input", () => {
    const isStep = !query.has("search") || !search.value;
    change({ search: search.value ? [search.value] : [] }, isStep);
  });
  byId("reset").addEventListener("click", () => open(openingOf(view)));
  // The address keeps the list's length, so that a reload finds the same place.
  for (const [id, count] of [["more"], ["all", Infinity]]) {
    byId(id).addEventListener("click", () => {
      const first = showMore(count);
      const longer = new URLSearchParams(address.query);
      longer.set(SHOWN, drawings.length);
      address.set("documents", longer, false);
      first.tabIndex = -1;
      first.focus({ preventScroll: true });
    });
  }
  for (const choice of document.querySelectorAll(".choice[data-view]")) {
    choice.querySelector("select").addEventListener("change", ({ target }) => {
      if (view.name === choice.dataset.view) change({ [view.scope.key]: [target.value] }, false, address.section);
    });
  }
  byId("back").addEventListener("click", () => {
    const section = cameFrom.closest("section");
    address.set(section.id, address.query);
    goTo(section);
    cameFrom.focus();
  });
  byId("views").hidden = data.views.length < 2;
  byId("views").append(
    ...data.views.map(({ name, title }) => button("", () => open(openingOf(viewOf(name))), title)),
  );

  byId("browser").hidden = false;
  address.follow(refresh);

  let width = list.clientWidth;
  new ResizeObserver(() => {
    if (width === (width = list.clientWidth)) return;
    closeDetail();
    requestAnimationFrame(() => Drawing.layOut(drawings));
  }).observe(list);
  // No script runs once the page is laid out for paper, so the text gets a width that fits there.
  for (const [event, size] of [
    ["beforeprint", PRINT_WIDTH],
    ["afterprint", ""],
  ]) {
    addEventListener(event, () => {
      for (const drawing of drawings) drawing.node.style.width = size;
      Drawing.layOut(drawings);
    });
  }
}
