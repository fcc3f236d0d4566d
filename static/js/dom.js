// Building elements. Strings become text nodes, so users' text is never markup.

export const $ = (selector) => document.querySelector(selector);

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
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const when = (time) =>
  new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** Wires a tab list to its panels, with arrow keys. Returns a function that opens a tab by id. */
export function setUpTabs(list, onOpen = () => {}) {
  const tabs = [...list.querySelectorAll("[role=tab]")];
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
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (!step) return;
      const next = tabs.at((index + step) % tabs.length);
      next.focus();
      next.click();
    });
  });
  return open;
}
