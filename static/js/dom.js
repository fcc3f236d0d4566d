// Building elements. Strings become text nodes, so users' text is never markup.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];
export const config = JSON.parse($("#config")?.textContent ?? "{}");

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, ...children);
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replaces the element's children. Lists are flattened; false, null and "" are left out. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const badge = (text, tone = "") => html("span", { class: `badge ${tone}` }, text);
export const words = (name) => name.replaceAll("_", " ");
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const percent = (share) => (share < 0.01 ? "<1%" : share > 0.99 ? ">99%" : `${Math.round(100 * share)}%`);
export const option = (value, text, selected = false) => html("option", { value, selected }, text);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const when = (time) =>
  new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** Wires a tab list to its panels, with arrow keys. Returns a function that opens a tab by id. */
export function setUpTabs(list, onOpen = () => {}) {
  const tabs = [...list.querySelectorAll("[role=tab]:not([hidden])")];
  const open = (id) => {
    for (const tab of tabs) {
      const panel = tab.getAttribute("aria-controls");
      tab.setAttribute("aria-selected", panel === id);
      tab.tabIndex = panel === id ? 0 : -1;
      document.getElementById(panel).hidden = panel !== id;
    }
    onOpen(id);
  };
  tabs.forEach((tab, index) => {
    tab.addEventListener("click", () => open(tab.getAttribute("aria-controls")));
    tab.addEventListener("keydown", ({ key }) => {
      const step = ARROWS[key]?.[0];
      if (!step) return;
      const next = tabs.at((index + step) % tabs.length);
      next.focus();
      next.click();
    });
  });
  return open;
}

/** Handles a form's submission with its fields. A second press meanwhile does nothing. */
export function onSubmit(form, handle) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    try {
      await handle(Object.fromEntries(new FormData(form)));
    } finally {
      form.ariaBusy = "false";
    }
  });
}

/** Follows a pointer from its press until it lets go. */
export function drag(move, end) {
  const over = new AbortController();
  const options = { signal: over.signal };
  addEventListener("pointermove", move, options);
  for (const name of ["pointerup", "pointercancel"]) {
    addEventListener(name, (event) => (over.abort(), end(event)), options);
  }
}

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// Elements with the same data-key are one object, on the photo, on the map and in a list.
for (const name of ["pointerover", "focusin"]) {
  addEventListener(name, ({ target }) => {
    const key = target.closest?.("[data-key]")?.dataset.key;
    for (const element of $$("[data-key]")) element.classList.toggle("lit", element.dataset.key === key);
  });
}
