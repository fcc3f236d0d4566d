// Starting a run, and the list of runs.
import { Refusal, api, isBusy } from "../api.js";
import { $, $$, badge, config, html, onSubmit, put, when } from "../dom.js";
import { amount, dataBadge, queries } from "./figures.js";

const form = $("#new-run");
let pages = 1;
let refresh;

/** A field says in data-for what a run must be for the field to apply. */
function showFieldsThatApply() {
  const { simulate, paper_protocol, method } = form.elements;
  const traits = [simulate.value === "true" ? "simulated" : "real", paper_protocol.checked ? "paper" : "city", method.value];
  for (const part of $$("[data-for]")) {
    part.hidden = !part.dataset.for.split(" ").every((trait) => traits.includes(trait));
    for (const input of part.querySelectorAll("input")) input.disabled = part.hidden;
  }
}

async function start() {
  const fields = new FormData(form);
  if (fields.getAll("photos").length > config.mostPhotos) {
    throw new Refusal(`That is over ${config.mostPhotos} files. Put the photos in a zip.`);
  }
  if (fields.get("sample") === "") fields.delete("sample");
  location.assign((await api("POST", "runs/", fields)).url);
}

function standing(run) {
  if (run.stage === "failed") return badge("Failed", "error");
  if (isBusy(run)) return html("progress", { max: run.queries.all || 1, value: run.queries.all > 0 && run.queries.done, "aria-label": "Progress" });
  return html("span", {}, html("span", { class: "muted small" }, "P@10 "), html("strong", {}, amount("p10", run.overall.p10.value)));
}

function item(run) {
  const facts = [`${run.city}, release ${run.release.number}`, run.method, queries(run.queries.all), run.owner ?? "command line", when(run.created_at)];
  return html("li", {}, html("a", { href: run.url },
    html("span", { class: "grow" }, html("strong", {}, run.title), html("small", {}, facts.join(" · ")),
      run.beside_real && html("small", {}, run.beside_real.short)),
    run.is_shared && badge("Shared"), dataBadge(run), standing(run)));
}

async function showRuns() {
  const answers = await Promise.all(Array.from({ length: pages }, (_, at) => api("GET", `runs/?page=${at + 1}`)));
  const runs = answers.flatMap((answer) => answer.results);
  put($("#runs"), runs.length ? runs.map(item) : html("li", { class: "empty" }, "There are no runs yet."));
  $("#older").hidden = !answers.at(-1).next;
  clearTimeout(refresh);
  if (runs.some(isBusy)) refresh = setTimeout(showRuns, 4000);
}

if (form) {
  const active = form.querySelector("[data-active]");
  if (active) active.selected = true;
  form.elements.paper_protocol.addEventListener("change", ({ target }) => {
    form.elements.method.value = target.checked ? "pyramid" : "sightline";
  });
  form.addEventListener("change", showFieldsThatApply);
  addEventListener("pageshow", showFieldsThatApply); // a browser may put back earlier choices
  showFieldsThatApply();
  onSubmit(form, start);
}
$("#older").addEventListener("click", () => (pages++, showRuns()));
showRuns();
