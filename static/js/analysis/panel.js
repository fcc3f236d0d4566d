// Beside the map: the areas from weakest to strongest, or one area with its queries.
import { capital, config, html, put, words } from "../dom.js";
import { MEDIAN, amount, count, interval, outcome, queries } from "./figures.js";

export const swatch = (colour) =>
  html("span", colour.startsWith("#") ? { class: "swatch", style: `background: ${colour}` } : { class: "swatch unknown" });

export function areaList(view, kind, onPick) {
  const { metric, isChange, isKnown } = view;
  const merit = (row) => (metric === MEDIAN ? -(row[metric].value ?? Infinity) : row[metric].value);
  const known = view.rows.filter(isKnown).sort((a, b) => merit(a) - merit(b) || b.queries - a.queries);
  const unknown = view.rows.filter((row) => !isKnown(row)).sort((a, b) => b.queries - a.queries);
  const item = (row) => html("li", {}, html("button", { onclick: () => onPick(row.area) },
    swatch(view.lookOf(row.area).colour),
    html("span", { class: "grow" }, row.name),
    html("span", { class: "muted small" }, queries(row.queries)),
    html("strong", {}, isKnown(row) ? amount(metric, row[metric].value, { isChange }) : "unknown"),
  ));
  const list = html("ol", { class: "plain rows", id: "areas" });
  const fill = (text = "") => put(list,
    [...known, ...unknown, view.outside].filter((row) => row?.name.toLowerCase().includes(text.trim().toLowerCase())).map(item));
  fill();
  return [
    html("h2", {}, isChange ? "Greatest losses first" : "Weakest first"),
    html("p", { class: "muted small" }, `${known.length} of ${count(view.rows.length, kind)} can be judged.`),
    html("input", { type: "search", placeholder: `Find a ${kind}`, "aria-label": `Find a ${kind}`, oninput: ({ target }) => fill(target.value) }),
    list,
  ];
}

function areaFigures(view, row) {
  const { isChange } = view;
  if (!view.isKnown(row)) return html("p", { class: "notice" }, html("strong", {}, "Unknown. "), "There are too few queries here to judge.");
  return html("table", { class: "small" },
    html("tr", {}, ["", isChange ? "Change" : "Here", "95% interval", isChange ? "Before" : "Whole run"].map((name) => html("th", {}, name))),
    Object.entries(config.metrics).map(([metric, name]) => html("tr", { "aria-current": String(metric === view.metric) },
      html("th", { scope: "row" }, name),
      html("td", {}, html("strong", {}, amount(metric, row[metric].value, { isChange }))),
      html("td", { class: "muted" }, interval(metric, row[metric], { isChange, digits: 0 })),
      html("td", { class: "muted" }, amount(metric, (row.before ?? view.overall)[metric].value)),
    )));
}

/** A class that is far rarer here than elsewhere is the first reason to look for. */
function mappedObjects(here, everywhere) {
  const bar = (name) => html("tr", {},
    html("th", { scope: "row" }, capital(words(name))),
    html("td", {}, here[name] ?? 0),
    html("td", { class: "muted" }, everywhere[name]),
    html("td", {}, (here[name] ?? 0) < everywhere[name] / 2 && html("span", { class: "badge warning" }, "few")));
  return html("table", { class: "small" },
    html("tr", {}, ["Mapped objects in view", "Here", "Whole run", ""].map((name) => html("th", {}, name))),
    Object.keys(everywhere).filter((name) => everywhere[name]).sort((a, b) => everywhere[b] - everywhere[a]).map(bar));
}

export const queryItem = (query) => html("li", {},
  html("a", { href: query.url, "data-key": `query-${query.number}` },
    html("span", { class: "grow" }, query.name, query.error && html("small", {}, query.error)),
    query.rank > 1 && html("span", { class: "muted small" }, `truth: rank ${query.rank.toLocaleString("en-GB")}`),
    outcome(query)));

export function areaDetail(view, row, { label, asked, mapped, onBack, onLines }) {
  const worstFirst = asked?.toSorted((a, b) => (b.error_m ?? 1e9) - (a.error_m ?? 1e9));
  return [
    html("p", {}, html("button", { class: "link", onclick: onBack }, "← All areas")),
    html("h2", {}, row.name),
    html("p", { class: "row muted small" }, queries(row.queries), label),
    areaFigures(view, row),
    asked?.length > 0 && [
      mappedObjects(...mapped),
      html("p", { class: "row" }, html("h3", { class: "grow" }, "Queries, worst first"), html("button", { class: "link", onclick: onLines }, "Show whole lines")),
      html("ol", { class: "plain rows", id: "queries" }, worstFirst.map(queryItem)),
    ],
  ];
}
