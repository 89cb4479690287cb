"use strict";
// What every page does: its address, the theme switch, the navigation, and fitting a notebook.
const isFramed = window.parent !== window;

// The section and the filters, kept as "#section?key=value". A notebook's frame has no address
// of its own, and keeps them in memory.
const address = {
  section: "",
  query: new URLSearchParams(),
  listeners: [],

  read() {
    const [section, ...query] = isFramed ? [""] : location.hash.slice(1).split("?");
    Object.assign(this, { section, query: new URLSearchParams(query.join("?")) });
  },

  // With `isStep`, Back returns to the state before.
  set(section, query, isStep = true) {
    Object.assign(this, { section, query });
    const hash = `#${section}${query.size ? `?${query}` : ""}`;
    if (!isFramed && hash !== location.hash) {
      try {
        history[isStep ? "pushState" : "replaceState"]({ isOwn: true }, "", hash);
      } catch {
        // Browsers refuse a flood of changes. The page still shows what was asked for.
      }
    }
    this.announce();
  },

  announce() {
    for (const listener of this.listeners) listener();
  },

  follow(listener) {
    this.listeners.push(listener);
    listener();
  },
};

function goTo(section) {
  if (!section) return;
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  const bar = document.querySelector(".masthead");
  const covered = getComputedStyle(bar).position === "sticky" ? bar.offsetHeight : 0;
  scrollBy(0, section.getBoundingClientRect().top - covered - 12);
}

{
  const root = document.documentElement;
  const theme = document.getElementById("theme");
  const THEME = "spanwise-theme";
  const withStorage = (action) => {
    try {
      return action(localStorage);
    } catch {
      return null; // A sandboxed frame has none.
    }
  };
  const stored = withStorage((storage) => storage.getItem(THEME));
  if (stored) root.dataset.theme = stored;
  theme.hidden = false;
  theme.addEventListener("click", () => {
    const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? preferred) === "dark" ? "light" : "dark";
    withStorage((storage) => storage.setItem(THEME, root.dataset.theme));
  });

  const goToSection = () => goTo(address.section && document.getElementById(address.section));
  for (const link of document.querySelectorAll('a[href^="#"]')) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      address.set(link.getAttribute("href").slice(1), address.query);
      goToSection();
    });
  }
  address.read();
  // The browser restores the scrolling of a state that it has seen, but not of a pasted address.
  addEventListener("popstate", ({ state }) => {
    address.read();
    address.announce();
    if (!state && address.section) goToSection();
  });
  const isFirstVisit = performance.getEntriesByType("navigation")[0]?.type === "navigate";
  if (isFirstVisit) addEventListener("DOMContentLoaded", goToSection);

  // A point of a plot tells its figures under the plot, since a finger cannot hover.
  document.addEventListener("click", ({ target }) => {
    if (!target.matches(".curve circle")) return;
    const plot = target.closest(".curve");
    plot.querySelector(".tapped")?.classList.remove("tapped");
    target.classList.add("tapped");
    const readout = plot.querySelector(".readout");
    readout.textContent = `${target.textContent}. `;
    if (!target.dataset.show) return;
    const link = Object.assign(document.createElement("button"), { className: "show", textContent: "Show the examples" });
    link.dataset.show = target.dataset.show;
    readout.append(link);
  });

  for (const [index, choice] of document.querySelectorAll(".choice").entries()) {
    const [menu, key] = [choice.querySelector("select"), `choice${index || ""}`];
    choice.dataset.key = key;
    menu.addEventListener("change", () => {
      const query = new URLSearchParams(address.query);
      query.set(key, menu.value);
      address.set(choice.closest("section").id, query);
    });
    address.follow(() => {
      menu.value = address.query.get(key);
      menu.selectedIndex = Math.max(menu.selectedIndex, 0);
      for (const [at, option] of choice.querySelectorAll(".option").entries()) {
        option.hidden = at !== menu.selectedIndex;
      }
    });
  }

  // On a narrow screen, a table's answer moves up to the columns that name its rows.
  const narrow = matchMedia("(max-width: 40rem)");
  for (const title of document.querySelectorAll("thead .answer")) {
    const titles = [...title.parentElement.cells];
    const isFigure = (cell) => cell.matches(".figure");
    const named = titles.findIndex((cell) => !isFigure(cell));
    const first = titles.findIndex((cell, at) => at > named && isFigure(cell));
    if (first < 0 || first >= title.cellIndex) continue;
    const moves = Array.from(title.closest("table").rows, ({ cells }) => [title.cellIndex, first, title.cellIndex - 1].map((at) => cells[at]));
    const place = () => moves.forEach(([answer, front, home]) => (narrow.matches ? front.before(answer) : home.after(answer)));
    narrow.addEventListener("change", place);
    place();
  }

  if (isFramed) {
    root.classList.add("framed");
    const measure = () => parent.postMessage({ height: root.offsetHeight }, "*");
    new ResizeObserver(measure).observe(root);
    addEventListener("message", measure);
  }
}
