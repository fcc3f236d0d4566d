// One query of a run: the evidence at each candidate, and at the true position.
import { Refusal, api } from "../api.js";
import { $, config, html, percent, put } from "../dom.js";
import { showEvidence, withKeys } from "../evidence.js";
import { CaseMap } from "../map.js";
import { setUpPhoto, showOverlay } from "../photo.js";
import { metres, outcome } from "./figures.js";

const path = `runs/${config.runId}/queries/${config.number}/`;
const [run, query, { detail }] = await Promise.all([
  api("GET", `runs/${config.runId}/`),
  api("GET", path),
  new Promise((resolve) => addEventListener("map:init", resolve)),
]);
const map = new CaseMap(detail.map);
const candidates = query.candidates.map((candidate, at) => ({ ...candidate, id: `rank-${at + 1}`, rank: at + 1 }));
const truth = { id: "truth", rank: 0, lat: query.lat, lon: query.lon };
const source = { release: run.release, corrections_made: [], model_versions: [run.detector, run.model].filter(Boolean) };
let chosen, place;

const drawOverlay = () => showOverlay(place, place?.evidence[0].findings);
const distance = ({ rank, error_m }) => (rank ? `${metres(error_m)} from the truth` : "The true position");

function item(pose) {
  return html("li", {}, html("button", { "data-key": pose.id, "aria-current": String(pose === chosen), onclick: () => pick(pose) },
    html("span", { class: "number" }, pose.rank || "✓"),
    html("strong", { class: "grow" }, distance(pose)),
    pose.probability != null && html("span", { class: "chance" }, percent(pose.probability))));
}

async function pick(pose) {
  chosen = pose;
  const hadFocus = $("#candidates").contains(document.activeElement);
  put($("#candidates"), [truth, ...candidates].map(item));
  if (hadFocus) $("#candidates [aria-current=true]").focus();
  map.showCandidates(candidates, pose.id, pick);
  map.zoomTo(pose);
  const found = await api("GET", `${path}evidence/${pose.rank}/`).catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    return error;
  });
  if (chosen !== pose) return;
  place = found instanceof Refusal ? undefined : withKeys({ ...found, rank: pose.rank || null, chance: distance(pose) });
  if (place) showEvidence(place, source, 0);
  else put($("#evidence"), html("p", { class: "notice warning" }, found.message));
  map.showPlace(place);
  drawOverlay();
}

put($("#outcome"), outcome(query));
map.showRelease(run.release);
L.circleMarker([query.lat, query.lon], { radius: 5, color: "#6a3fb5", fillOpacity: 1, interactive: false })
  .bindTooltip("Truth", { permanent: true, direction: "bottom", offset: [0, 14] })
  .addTo(detail.map);
setUpPhoto(drawOverlay);
$("#photo").addEventListener("error", ({ target }) => target.removeAttribute("src"));
$("#photo").src = `/api/${path}picture/`;
pick(candidates[0] ?? truth);
