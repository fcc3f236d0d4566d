// The page of one run: its progress while it works, its results after, and what can be done to it.
import { api, isBusy, watch } from "../api.js";
import { $, $$, config, html, onSubmit, put } from "../dom.js";
import { figureTable, queries } from "./figures.js";
import { showResults } from "./results.js";

const STAGES = { queued: "Waiting for a worker", planning: "Choosing the queries", analysing: "Working out the figures" };
const path = `runs/${config.runId}/`;
const mapIsReady = new Promise((resolve) => addEventListener("map:init", ({ detail }) => resolve(detail.map)));
let firstSeen, hasNotes;

function timeLeft({ all, done }) {
  if (!done) return "";
  firstSeen ??= { done, at: Date.now() };
  if (done - firstSeen.done < 3) return "";
  const minutes = Math.round(((all - done) * (Date.now() - firstSeen.at)) / (done - firstSeen.done) / 60_000);
  return minutes < 1 ? " Under a minute to go." : ` About ${minutes} min to go.`;
}

function progress(run) {
  const { all, done } = run.queries;
  return html("div", { class: "card" },
    html("h2", {}, STAGES[run.stage] ?? `Searched ${done.toLocaleString("en-GB")} of ${queries(all)}`),
    html("progress", { max: all || 1, value: run.stage === "searching" && done, "aria-label": "Progress" }),
    html("p", { class: "muted small" }, "You can leave this page and come back.", run.stage === "searching" && timeLeft(run.queries)));
}

function besideReal({ text, accuracy, errors, detector }) {
  const row = (cells, tag) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  return html("details", { class: "notice warning", id: "beside-real" },
    html("summary", {}, html("strong", {}, "These figures are simulated. "), text),
    figureTable("At those positions", accuracy),
    html("p", { class: "small" }, `The noise was set from the errors of the detector ${detector} against the map, and not from these hit rates:`),
    html("table", { class: "small" },
      row(["Mean error", "Real", "Simulated"], "th"),
      errors.map(({ name, real, simulated }) => row([name, real, simulated], "td"))));
}

async function show(run) {
  const facts = Object.entries(run.description).filter(([, value]) => value);
  put($("#description"), facts.map(([name, value]) => html("span", {}, html("strong", {}, name), ` ${value}`)),
    run.queries.all > 0 && html("span", {}, html("strong", {}, "Queries"), ` ${run.queries.all.toLocaleString("en-GB")}`));
  $("#open-settings").hidden = !run.may_change;
  put($("#status"), isBusy(run) ? progress(run)
    : run.stage === "failed" && html("p", { class: "notice error" }, html("strong", {}, "The run failed. "), run.error));
  if (!hasNotes || !isBusy(run)) {
    put($("#notes"), run.beside_real && besideReal(run.beside_real), run.notes.map((note) => html("p", { class: "notice" }, note)));
    hasNotes = true;
  }
  if (run.stage === "done") await showResults(run, ...(await Promise.all([mapIsReady, api("GET", `${path}map/`)])));
}

/** Closes the dialog first, or it would hide a refusal. */
function onDialog(name, send) {
  const dialog = $(`#${name}`);
  $(`#open-${name}`).addEventListener("click", () => dialog.showModal());
  onSubmit($(`#${name}-form`), (fields) => {
    const boxes = [...dialog.querySelectorAll("[type=checkbox]")].map((box) => [box.name, box.checked]);
    dialog.close();
    return send({ ...fields, ...Object.fromEntries(boxes) });
  });
}

onDialog("repeat", async (fields) => {
  location.assign(`${(await api("POST", `${path}repeat/`, fields)).url}?against=${config.runId}`);
});
onDialog("settings", async (fields) => put($("#title"), (await api("PATCH", path, fields)).title));
for (const button of $$("[data-close]")) button.addEventListener("click", () => button.closest("dialog").close());
$("#delete").addEventListener("click", async () => {
  if (!confirm("Delete this run, with its figures and its copies of the photos?")) return;
  $("#settings").close();
  await api("DELETE", path);
  location.assign("..");
});
addEventListener("click", ({ target }) => target.closest("#export summary") || ($("#export").open = false));
watch(path, show);
