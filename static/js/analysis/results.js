// A finished run: which figure, area and earlier run are shown. The address keeps all three.
import { all, api } from "../api.js";
import { $, badge, config, html, put } from "../dom.js";
import { Atlas, UNKNOWN } from "./atlas.js";
import { MEDIAN, amount, dataBadge, figureTable, interval, queries } from "./figures.js";
import { areaDetail, areaList, queryItem, swatch } from "./panel.js";
import { scaleFor } from "./scales.js";

const OUTSIDE = -1;
const FEW_QUERIES = 200; // a run of real photos this small shows them all from the start
const FILES = {
  "areas.csv": "Areas, CSV", "areas.geojson": "Areas, GeoJSON", "queries.csv": "Queries, CSV",
  "queries.geojson": "Queries as lines, GeoJSON", "analyses.csv": "Tables, CSV",
};
const CHANGE_FILES = { "change.csv": "Change, CSV", "change.geojson": "Change, GeoJSON" };
const MEANINGS = {
  p10: "within 10 m", p100: "within 100 m", p500: "within 500 m", p1000: "within 1 km",
  top1: "right at rank 1", top10: "right in the first 10", [MEDIAN]: "half are nearer",
};

const isBeyondChance = ({ low, high }) => low !== null && (low > 0 || high < 0);

export async function showResults(run, map, areas) {
  const path = `runs/${run.id}/`;
  const address = new URLSearchParams(location.search);
  const own = areas.features.map((feature) => feature.properties);
  const outside = areas.outside.queries ? { ...areas.outside, area: OUTSIDE, name: `Outside every ${run.area_kind}` } : null;
  let metric = Object.hasOwn(config.metrics, address.get("metric")) ? address.get("metric") : "p10";
  let change, view, chosen, asked, picking;

  $("#results").hidden = $("#export").hidden = false;
  const atlas = new Atlas(map, run.release, areas.features, { onPick: pick, describe });

  function describe(area) {
    const row = view.rows[area];
    const range = interval(metric, row[metric], view);
    return html("div", {},
      html("strong", {}, row.name), html("br"),
      `${config.metrics[metric]}: `,
      view.isKnown(row) ? [amount(metric, row[metric].value, view), range && ` (${range})`] : "unknown",
      html("br"), `${queries(row.queries)}, ${run.data}`);
  }

  function currentView() {
    const rows = change?.features.map((feature) => feature.properties) ?? own;
    const isKnown = (row) => row.queries >= Number($("#least").value);
    const scale = scaleFor(metric, rows.filter(isKnown).map((row) => row[metric].value), Boolean(change));
    const lookOf = (area) => {
      const row = rows[area];
      // A median is missing when most queries failed: the worst there is, and no change to measure.
      if (!row || !isKnown(row) || (change && row[metric].value === null)) return { colour: UNKNOWN };
      return { colour: scale.colourOf(row[metric].value ?? Infinity), isStressed: change && isBeyondChance(row[metric]) };
    };
    const overall = change?.overall ?? run.overall;
    return { metric, rows, isKnown, scale, lookOf, overall, isChange: Boolean(change), outside: change ? null : outside };
  }

  function tile([key, name]) {
    const figure = view.overall[key];
    const verdict = isBeyondChance(figure) ? (figure.value > 0 ? badge("better", "success") : badge("worse", "error")) : figure.low !== null && badge("within chance");
    const choose = () => ((metric = key), draw(), $("#tiles [aria-pressed=true]").focus());
    return html("button", { "aria-pressed": String(key === metric), onclick: choose },
      html("span", {}, name),
      html("strong", {}, amount(key, figure.value, view)),
      html("small", {}, interval(key, figure, view)),
      html("small", {}, change ? verdict : MEANINGS[key]));
  }

  function drawPanel() {
    const row = chosen === OUTSIDE ? view.outside : view.rows[chosen];
    put($("#panel"), !row ? areaList(view, run.area_kind, pick) : areaDetail(view, row, {
      label: dataBadge(run),
      asked,
      mapped: [(own[chosen] ?? outside).mapped, areas.mapped],
      onBack: () => pick(undefined),
      onLines: () => atlas.zoomToLines(),
    }));
  }

  function draw() {
    view = currentView();
    const against = change && $("#against").value;
    const kept = Object.entries({ metric, area: chosen, against }).filter(([, value]) => value != null);
    history.replaceState(null, "", `?${new URLSearchParams(kept)}`);
    atlas.paint(view.lookOf, chosen);
    put($("#tiles"), Object.entries(config.metrics).map(tile));
    put($("#legend"),
      html("strong", {}, change && "Change in ", config.metrics[metric], `, ${run.data}`),
      [...view.scale.classes, { colour: UNKNOWN, label: "Unknown" }].map(({ colour, label }) => html("span", {}, swatch(colour), label)),
      change && metric !== MEDIAN && html("span", {}, html("span", { class: "swatch stressed" }), "More than chance"),
      asked?.length > 0 && [["hit", "Found here"], ["miss", "Missed here"]].map(([kind, label]) => html("span", {}, html("span", { class: `swatch ${kind}` }), label)),
    );
    put($("#differences"), change && [
      change.differences.map(({ name, before, after }) => html("span", {}, html("strong", {}, `${name}: `), `${before} → ${after}.`)),
      change.notes.map((note) => html("span", { class: "muted" }, note)),
    ]);
    const links = (files, folder) => Object.entries(files).map(([name, text]) => html("a", { href: `/api/${path}${folder}export/${name}/` }, text));
    put($("#exports"), change && links(CHANGE_FILES, `compare/${against}/`), links(FILES, ""));
    drawPanel();
  }

  async function pick(area) {
    const mine = (picking = {});
    [chosen, asked] = [area, undefined];
    atlas.showQueries([]);
    atlas.zoomTo(area);
    draw();
    $("#panel").scrollTop = 0;
    if (area === undefined && (run.data === "simulated" || run.queries.all > FEW_QUERIES)) return;
    const found = await all(`${path}queries/${area === undefined ? "" : `?area=${area}`}`);
    if (picking !== mine) return;
    atlas.showQueries((asked = found));
    if (area === OUTSIDE) atlas.zoomToLines();
    draw();
  }

  async function compare() {
    const other = $("#against").value;
    const found = other ? await api("GET", `${path}compare/${other}/`) : undefined;
    if (other !== $("#against").value) return;
    change = found;
    draw();
  }

  $("#least").addEventListener("change", draw);
  $("#against").addEventListener("change", compare);
  const linkedRun = [...$("#against").options].find(({ value }) => value === address.get("against"));
  const linkedArea = [...own, outside].find((row) => row && String(row.area) === address.get("area"));
  if (linkedRun) linkedRun.selected = true;
  await Promise.all([pick(linkedArea?.area), linkedRun && compare(), showAnalyses(run), showFailures(run)]);
}

async function showAnalyses(run) {
  const { tables, charts } = await api("GET", `runs/${run.id}/analyses/`);
  put($("#charts"), Object.entries(charts).map(([name, title]) => {
    const source = `/api/runs/${run.id}/export/${name}.svg/`;
    return html("figure", { class: "card" },
      html("img", { loading: "lazy", src: source, alt: `${title}, ${run.data}`, width: 540, height: 380 }),
      html("a", { href: source, class: "small", "aria-label": `${title} as SVG` }, "SVG"));
  }));
  put($("#tables"), tables.map(({ title, data, heading, rows, note }) => html("section", { class: "card" },
    html("h3", { class: "row" }, title, data === "published" ? badge("Published, not measured here") : dataBadge(run)),
    html("p", { class: "muted small" }, note),
    figureTable(heading, rows))));
}

async function showFailures(run) {
  if (!run.queries.failed) return;
  const failed = await all(`runs/${run.id}/queries/?failed=true`);
  put($("#failures"),
    html("h2", {}, `${queries(failed.length)} failed`),
    html("p", { class: "muted small" }, "Each counts as a miss in every figure."),
    html("ol", { class: "plain rows" }, failed.map(queryItem)),
  ).hidden = false;
}
