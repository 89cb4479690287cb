// Showing one item at a time, and taking its verdict from a key or a click.
{
  const OTHERS = { both: "either would do", neither: "no entity", unsure: "unsure" };
  const LABEL_KEYS = 9;
  const PAUSE_MS = 500;
  const answers = new Answers(tell);
  const squares = data.items.map((_, index) => {
    const square = element("button");
    square.tabIndex = -1;
    square.title = `Item ${index + 1}`;
    square.addEventListener("click", () => go(index));
    return square;
  });
  let at = firstOpen(0) ?? 0;
  let [drawing, editor, pause, isRevealed] = [null, null, null, data.reveal];

  // `offer` is what the button under the message does, if it has one.
  function tell(message, offer) {
    byId("said").textContent = message;
    byId("message").hidden = !message;
    Object.assign(byId("overrule"), { hidden: !offer, onclick: offer });
  }

  // Buttons take no clicks for a moment, so that a double click or tap cannot judge what comes next.
  function pauseButtons() {
    document.body.classList.add("paused");
    clearTimeout(pause);
    pause = setTimeout(() => document.body.classList.remove("paused"), PAUSE_MS);
  }

  // Scrolls no more than it takes to see the question, the versions and the span.
  function bringIntoView() {
    const passage = byId("passage");
    const span = passage.querySelector(".in-gold, .in-pred");
    if (span) {
      const [box, frame] = [span.getBoundingClientRect(), passage.getBoundingClientRect()];
      passage.scrollTop += box.top - frame.top - frame.height / 2 + LINE / 2;
    }
    for (const each of [byId("number"), span]) each?.scrollIntoView({ block: "nearest" });
  }

  // The next item without a verdict, going round from `start`.
  function firstOpen(start) {
    const order = answers.all.map((_, step) => (start + step) % answers.all.length);
    return order.find((index) => !answers.all[index].verdict);
  }

  function go(index) {
    at = Math.max(0, Math.min(data.items.length - 1, index));
    [editor, isRevealed] = [null, data.reveal];
    show();
    bringIntoView();
  }

  function answer(verdict, correction) {
    const wasOpen = !answers.all[at].verdict;
    answers.setVerdict(at, verdict, correction);
    pauseButtons();
    byId("last").replaceChildren(`Item ${at + 1}: `, ...inWords(data.items[at], answers.all[at]));
    if (!answers.isForgetful) tell("");
    go(firstOpen(at) ?? at);
    if (wasOpen && !byId("done").hidden) byId("done").scrollIntoView({ block: "nearest" });
  }

  const choose = (option) => option && answer(option.verdicts[0], option.correction);
  const chosenOf = (item, { verdict, correction }) =>
    item.options.find(
      (each) => each.verdicts.includes(verdict) && spelt(each.correction) === spelt(correction),
    );
  const ownSpans = (item, given) =>
    chosenOf(item, given) ? [] : (given.correction ?? []).map((mark) => spanOf(item, mark));

  function inWords(item, given) {
    const option = chosenOf(item, given);
    const spans = option?.spans ?? ownSpans(item, given);
    return option || spans.length ? wordsOf(item, spans, option) : [OTHERS[given.verdict]];
  }

  function wordsOf(item, spans, option) {
    if (!spans.length) return [option?.beside.length ? "Only the grey span" : "No entity"];
    return spans.flatMap((span, index) => {
      const parts = span.pieces.flatMap((piece, at) => [at ? " … " : "", ...runsOf(item, piece)]);
      return [
        index ? " + " : "",
        "“",
        element("bdi", "", ...parts, visible(span.text ?? "")),
        span.pieces.length ? "” " : "” (not in the text) ",
        element("b", "", element("bdi", "", visible(span.mark[0]))),
      ];
    });
  }

  // A stretch of the text, underlined where another version's spans do not reach.
  function runsOf(item, [start, end]) {
    const versions = item.options.map((option) => option.spans.flatMap((span) => span.pieces));
    const isShared = (at) =>
      versions.every((own) => !own.length || own.some(([a, b]) => a <= at && at < b));
    const runs = [];
    for (const [step, character] of Array.from(item.text).slice(start, end).entries()) {
      const tag = isShared(start + step) ? "span" : "u";
      if (runs.at(-1)?.localName !== tag) runs.push(element(tag));
      runs.at(-1).textContent += visible(character);
    }
    return runs;
  }

  // The first version lies above the text, and the others below it.
  const sideOf = (index) => (index ? "pred" : "gold");

  function markOf(span, side, key) {
    const isLoud = key !== undefined;
    const tag = element("span", "tag", key ?? "", element("bdi", "", visible(span.mark[0])));
    return { ...span, side, label: span.mark[0], tag, classes: isLoud ? "loud" : "beside", isLoud };
  }

  function draw(item, marks) {
    const placed = marks.filter((mark) => mark.pieces.length);
    drawing = new Drawing(item.text, placed, [], false);
    drawing.text.classList.toggle("stand-in", !item.hasText);
    drawing.text.classList.toggle("cut-before", item.cut[0]);
    drawing.text.classList.toggle("cut-after", item.cut[1]);
    const { scrollTop } = byId("passage");
    byId("passage").replaceChildren(drawing.node);
    Drawing.layOut([drawing]);
    byId("passage").scrollTop = scrollTop;
  }

  function questionOf(item) {
    if (editor) return "What should stand here?";
    const marked = item.options.filter((option) => option.spans.length);
    if (marked.length > 1) return "Which version is right?";
    return marked[0].spans.length > 1 ? "Are these spans right, with their labels?" : "Is this span right, with its label?";
  }

  function button(className, key, isPressed, onClick, ...content) {
    const made = element("button", className, key ? element("kbd", "", key) : "", " ", ...content);
    made.setAttribute("aria-pressed", isPressed);
    made.addEventListener("click", onClick);
    return made;
  }

  function show() {
    const item = data.items[at];
    byId("number").textContent = `Item ${at + 1}`;
    byId("where").textContent = item.where;
    byId("question").textContent = questionOf(item);
    byId("judging").hidden = Boolean(editor);
    byId("options").inert = Boolean(editor);
    byId("editor").hidden = !editor;
    byId("previous").disabled = at === 0;
    byId("next").disabled = at === data.items.length - 1;
    const beside = item.beside.map((span) => markOf(span, "gold"));
    const versions = showOptions(item, answers.all[at]);
    draw(item, [...beside, ...(editor ? showEditor() : versions)]);
    showProgress();
    // A button that kept the focus would take the next Enter or Space for itself.
    byId("item").focus({ preventScroll: true });
  }

  function showOptions(item, given) {
    const [chosen, own] = [chosenOf(item, given), ownSpans(item, given)];
    const buttons = item.options.map((option, index) =>
      button(
        `option ${sideOf(index)}-side`,
        index < 9 ? String(index + 1) : "",
        option === chosen,
        () => choose(option),
        element("span", "", ...wordsOf(item, option.spans, option)),
        isRevealed ? element("small", "", element("bdi", "", option.whose)) : "",
      ),
    );
    if (own.length) {
      buttons.push(button("option own-side", "E", true, edit, element("span", "", ...wordsOf(item, own))));
    }
    byId("options").replaceChildren(...buttons);
    byId("relabels").replaceChildren(
      ...data.labels
        .slice(0, LABEL_KEYS)
        .map((label, index) =>
          button("chip", `⇧${index + 1}`, false, () => relabel(label), visible(label)),
        ),
    );
    for (const name of Object.keys(OTHERS)) {
      byId(name).setAttribute("aria-pressed", given.verdict === name && !chosen && !own.length);
    }
    byId("neither").hidden = item.options.some((option) => !option.spans.length);
    byId("show").hidden = isRevealed || data.stamp.source === "predictions";
    byId("evidence").textContent = item.evidence;
    byId("evidence").hidden = !(isRevealed && item.evidence);
    // Setting the same text again would move the caret.
    if (byId("note").value !== (given.note ?? "")) byId("note").value = given.note ?? "";
    return item.options.flatMap((option, index) => [
      ...option.spans.map((span) => markOf(span, sideOf(index), `${index + 1} · `)),
      ...option.beside.map((span) => markOf(span, sideOf(index))),
    ]);
  }

  function showProgress() {
    const judged = answers.all.filter((each) => each.verdict).length;
    Object.assign(byId("bar"), { max: data.items.length, value: judged });
    byId("count").textContent = `${judged} of ${data.items.length} judged`;
    byId("done").hidden = judged < data.items.length;
    byId("undo").disabled = !answers.history.length;
    byId("save").classList.toggle("unsaved", !answers.isSaved);
    for (const [index, { verdict, note }] of answers.all.entries()) {
      const state = verdict === "unsure" ? "unsure" : verdict ? "judged" : "";
      squares[index].className = state + (note ? " noted" : "");
      squares[index].setAttribute("aria-current", index === at);
    }
  }

  function edit() {
    const item = data.items[at];
    const options = new Set([chosenOf(item, answers.all[at]) ?? item.options[0], ...item.options]);
    const versions = [ownSpans(item, answers.all[at]), ...[...options].map((each) => each.spans)];
    const placed = versions.map((spans) => spans.map((span) => spanOf(item, span.mark)));
    const starts = placed.map((spans) => spans.filter((span) => span.pieces.length));
    const [step] = stepsOf(item);
    const blank = step && spanAt(item, item.options[0].spans[0].mark[0], ...step);
    const usable = starts.filter((spans) => spans.length);
    if (usable.length || blank) editor = new Editor(item, usable.length ? usable : [[blank]]);
    pauseButtons();
    show();
  }

  // Gives the chosen version another label. With none chosen, the versions must agree on the edges.
  // Otherwise the editor stays open, for the edges or for the other spans.
  function relabel(label) {
    const [item, given] = [data.items[at], answers.all[at]];
    const chosen = chosenOf(item, given)?.spans ?? ownSpans(item, given);
    const spans = chosen.length ? chosen : item.options.flatMap((option) => option.spans);
    edit();
    if (!editor) return;
    const places = new Set(spans.map((span) => String(span.mark.slice(1))));
    change("relabel", label);
    if (places.size === 1 && spans[0].pieces.length) accept();
  }

  function showEditor() {
    const current = editor.span.mark[0];
    byId("labels").replaceChildren(
      ...data.labels.slice(0, LABEL_KEYS).map((label, index) =>
        button("chip", String(index + 1), label === current, () => change("relabel", label), visible(label)),
      ),
    );
    byId("label").value = data.labels.slice(0, LABEL_KEYS).includes(current) ? "" : current;
    byId("turn").hidden = editor.starts.length < 2;
    byId("remove").hidden = editor.spans.length < 2;
    byId("spans").hidden = editor.spans.length < 2;
    byId("each-span").replaceChildren(
      ...editor.spans.map((span, index) =>
        button("chip", "", index === editor.active, () => change("select", index), ...wordsOf(editor.item, [span])),
      ),
    );
    byId("accept").disabled = editor.isFaulty;
    byId("overlapping").hidden = !editor.isFaulty;
    byId("displacing").hidden = !editor.displaces;
    return editor.spans.map((span, index) => {
      const mark = markOf(span, "pred", index === editor.active && editor.spans.length > 1 ? "✎ " : "");
      mark.tag.addEventListener("click", () => change("select", index));
      return mark;
    });
  }

  function change(action, ...values) {
    editor[action](...values);
    show();
  }

  function accept() {
    if (editor.isFaulty) return;
    const marks = editor.spans.map((span) => span.mark);
    const same = data.items[at].options.find(
      (option) => spelt(option.spans.map((span) => span.mark)) === spelt(marks),
    );
    if (same) choose(same);
    else answer("neither", marks);
  }

  // What is selected in the passage, in code points.
  function selectedStretch() {
    const selection = getSelection();
    if (selection.isCollapsed || !drawing.text.contains(selection.anchorNode)) return null;
    const range = selection.getRangeAt(0);
    const offset = (node, within) => {
      const before = document.createRange();
      before.setStart(drawing.text, 0);
      before.setEnd(node, within);
      return Array.from(before.toString()).length;
    };
    const characters = Array.from(data.items[at].text);
    let start = offset(range.startContainer, range.startOffset);
    let end = Math.min(characters.length, offset(range.endContainer, range.endOffset));
    while (start < end && /\s/.test(characters[start])) start++;
    while (start < end && /\s/.test(characters[end - 1])) end--;
    return start < end ? [start, end] : null;
  }

  const actions = {
    both: () => answer("both"),
    unsure: () => answer("unsure"),
    neither: () => answer("neither"),
    edit,
    show() {
      isRevealed = true;
      show();
    },
    previous: () => go(at - 1),
    next: () => go(at + 1),
    undo() {
      const undone = answers.undo();
      if (undone === undefined) return;
      byId("last").textContent = `Item ${undone + 1}: undone`;
      go(undone);
    },
    save() {
      answers.save();
      showProgress();
    },
    open: () => byId("file").click(),
    accept,
    cancel() {
      pauseButtons();
      go(at);
    },
    turn: () => change("turn"),
    add: () => change("add"),
    remove: () => change("remove"),
  };
  const JUDGING_KEYS = {
    b: actions.both,
    n: actions.neither,
    u: actions.unsure,
    e: edit,
    w: actions.show,
    z: actions.undo,
    s: actions.save,
    t: () => byId("note").focus(),
    arrowleft: actions.previous,
    arrowright: actions.next,
  };
  const EDITING_KEYS = {
    enter: accept,
    escape: actions.cancel,
    z: actions.cancel,
    e: actions.turn,
    "+": actions.add,
    "=": actions.add,
    "-": actions.remove,
    arrowup: () => change("select", editor.active - 1),
    arrowdown: () => change("select", editor.active + 1),
    l: () => byId("label").select(),
    arrowleft: (event) => change("move", event.shiftKey ? 0 : 1, onward(-1)),
    arrowright: (event) => change("move", event.shiftKey ? 0 : 1, onward(1)),
  };
  const onward = (direction) => (drawing.text.dir === "rtl" ? -direction : direction);

  function pressDigit(digit, isShifted) {
    const label = data.labels[digit - 1];
    if (!editor && !isShifted) choose(data.items[at].options[digit - 1]);
    else if (label !== undefined && editor) change("relabel", label);
    else if (label !== undefined) relabel(label);
  }

  addEventListener("keydown", (event) => {
    if (event.isComposing || event.altKey) return;
    const key = event.key.toLowerCase();
    if (event.target instanceof HTMLInputElement) {
      if (key === "enter" || key === "escape") byId("item").focus({ preventScroll: true });
      return;
    }
    if (key === "enter" && event.target instanceof HTMLButtonElement) return;
    if ((event.ctrlKey || event.metaKey) && !["z", "s"].includes(key)) return;
    // By position too, for keyboards with other letters, and for digits under Shift.
    const keys = editor ? EDITING_KEYS : JUDGING_KEYS;
    const place = /^(?:Key|Digit)(.)$/.exec(event.code)?.[1].toLowerCase();
    const name = Object.hasOwn(keys, key) || /^[a-z1-9]$/.test(key) ? key : place;
    const action = /^[1-9]$/.test(name) ? () => pressDigit(Number(name), event.shiftKey) : keys[name];
    if (!action) return;
    event.preventDefault();
    // A key that is held down must not judge items unseen.
    if (!event.repeat || key.startsWith("arrow")) action(event);
  });

  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
  for (const each of document.querySelectorAll("[data-move]")) {
    const [side, direction] = each.dataset.move.split(",").map(Number);
    each.addEventListener("click", () => change("move", side, onward(direction)));
  }
  byId("note").addEventListener("input", ({ target }) => {
    answers.setNote(at, target.value);
    showProgress();
  });
  byId("label").addEventListener("change", ({ target }) => {
    if (editor && target.value.trim()) change("relabel", target.value.trim());
  });
  addEventListener("mouseup", () => {
    const stretch = editor && selectedStretch();
    if (stretch) change("place", ...stretch);
  });
  byId("file").addEventListener("change", async ({ target }) => {
    if (!target.files.length) return;
    const { message, differing } = answers.load(await target.files[0].text());
    const overrule = () => {
      answers.overrule(differing);
      tell("The file's verdicts replaced this page's. Undo brings them back.");
      go(differing[0][0]);
    };
    tell(message, differing?.length ? overrule : null);
    target.value = "";
    go(differing?.[0]?.[0] ?? firstOpen(0) ?? at);
    byId("message").scrollIntoView({ block: "nearest" });
  });
  // The same page may be open in another tab. Its answers appear here, and the focus, the editor
  // and the passage stay as they are.
  addEventListener("storage", ({ key }) => {
    if (key !== data.storage) return;
    answers.restore();
    showOptions(data.items[at], answers.all[at]);
    showProgress();
  });
  // A slow double click outlasts the pause.
  for (const id of ["options", "judging"]) {
    byId(id).addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);
  }
  addEventListener("beforeunload", (event) => {
    if (answers.isForgetful && !answers.isSaved) event.preventDefault();
  });

  byId("map").append(...squares);
  byId("all-labels").append(...data.labels.map((label) => new Option(label)));
  byId("file-name").textContent = FILE_NAME;
  history.scrollRestoration = "manual";
  go(at);
  let width = byId("passage").clientWidth;
  new ResizeObserver(() => {
    if (width !== (width = byId("passage").clientWidth)) Drawing.layOut([drawing]);
  }).observe(byId("passage"));
}
