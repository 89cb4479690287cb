"use strict";
// What every page does: the theme switch, the navigation, and fitting a notebook's frame.
{
  const root = document.documentElement;
  const theme = document.getElementById("theme");
  theme.hidden = false;
  theme.addEventListener("click", () => {
    const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? preferred) === "dark" ? "light" : "dark";
  });

  // In a notebook's frame, following "#anchor" would load the notebook itself.
  for (const link of document.querySelectorAll('a[href^="#"]')) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      goTo(document.getElementById(link.getAttribute("href").slice(1)));
    });
  }

  if (window.parent !== window) {
    root.classList.add("framed");
    const measure = () => parent.postMessage({ height: root.offsetHeight }, "*");
    new ResizeObserver(measure).observe(root);
    addEventListener("message", measure);
  }
}

function goTo(section) {
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  const covered = document.querySelector(".masthead").offsetHeight + 12;
  scrollBy(0, section.getBoundingClientRect().top - covered);
}
