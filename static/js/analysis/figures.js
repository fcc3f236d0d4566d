// Figures in words. A figure is a value with the low and high ends of its 95% interval.
import { badge, config, html } from "../dom.js";

export const MEDIAN = "median_error_m";
export const count = (number, one, many = `${one}s`) => `${number.toLocaleString("en-GB")} ${number === 1 ? one : many}`;
export const queries = (number) => count(number, "query", "queries");
export const dataBadge = (run) => badge(run.label, run.data === "simulated" ? "warning" : "success");

const short = (number, digits) => String(Number(number.toFixed(digits))).replace("-", "−");
export const metres = (length) =>
  Math.abs(length) >= 1000 ? `${short(length / 1000, 1)} km` : `${short(length, Math.abs(length) < 20 ? 1 : 0)} m`;

/** `isChange` gives it a sign, and percentage points in place of percent. */
export function amount(metric, number, { isChange = false, digits = 1 } = {}) {
  if (number === null) return "–";
  const text = metric === MEDIAN ? metres(number) : short(number, digits) + (isChange ? " pt" : "%");
  return isChange && number > 0 ? `+${text}` : text;
}

export function interval(metric, { low, high }, style) {
  if (low === null) return "";
  return high === null ? `over ${amount(metric, low, style)}` : `${amount(metric, low, style)} to ${amount(metric, high, style)}`;
}

export function figureTable(heading, rows) {
  const metrics = Object.entries(config.metrics);
  const cell = (metric, figure) => html("td", {},
    amount(metric, figure.value, { digits: 2 }), html("small", {}, interval(metric, figure)));
  return html("div", { class: "scrolls" }, html("table", { class: "figures" },
    html("thead", {}, html("tr", {}, [heading, "Queries", ...metrics.map(([, name]) => name)].map((name) => html("th", {}, name)))),
    html("tbody", {}, rows.map((row) => html("tr", {},
      html("th", { scope: "row" }, row.name),
      html("td", {}, row.queries.toLocaleString("en-GB")),
      metrics.map(([metric]) => cell(metric, row[metric])),
    ))),
  ));
}

export const isHit = ({ error_m }) => error_m !== null && error_m <= 10;

export function outcome(query) {
  if (!query.is_done) return badge("Not searched yet");
  if (query.error_m === null) return badge(query.error ? "Failed" : "Not ranked yet", "error");
  return badge(`${metres(query.error_m)} off`, isHit(query) ? "success" : "warning");
}
