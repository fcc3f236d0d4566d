// The workbench: which search, place and photo are shown, and the draft of the next search.
import { all, api, isBusy, watch } from "./api.js";
import { showCandidates, showStatus } from "./candidates.js";
import { Claims } from "./claims.js";
import { $, $$, config, html, onSubmit, option, put, setUpTabs, when } from "./dom.js";
import { releaseOf, showEvidence, withKeys } from "./evidence.js";
import { CaseMap } from "./map.js";
import { setUpPhoto, showOverlay, showPicture } from "./photo.js";
import { PhotoEditor } from "./photo_editor.js";
import { setUpSharing } from "./sharing.js";
import { SketchEditor } from "./sketch.js";
import { addOutlines, attentionShape, WorldPanel } from "./world.js";

const EXPORTS = { html: "Printable report", geojson: "GeoJSON", kml: "KML", csv: "CSV" };
const MORE = 10;

const [theCase, cities, { detail }] = await Promise.all([
  api("GET", `cases/${config.caseId}/`),
  all("cities/"),
  new Promise((resolve) => addEventListener("map:init", resolve)),
]);
const { photos } = theCase;
const map = new CaseMap(detail.map);
const claims = new Claims(photos, map, (shown) => (showPlace(shown), map.zoomTo(shown)));
const photoEditor = photos.length > 0 && new PhotoEditor(rankAgain);
const sketchEditor = !photos.length && new SketchEditor({ editable: config.isOwner, onEdit: () => openTab("correct") });
const world = !theCase.city && new WorldPanel(searchAgain);
const openTab = setUpTabs($("#tabs"), () => (drawPhoto(), drawWorld()));

let search, place, draft, watching, picking, mapsShown;
let photoIndex = 0;

function drawPhoto() {
  if (!photoEditor || !search) return;
  const view = search.views[photoIndex];
  showPicture(photos, photoIndex, view, (index) => ((photoIndex = index), showPlace(place)));
  photoEditor.close();
  const look = world && !$("#world").hidden && search.world?.photos?.[photoIndex];
  if (look) put($("#overlay"), attentionShape(look));
  else if ($("#correct").hidden) showOverlay(view, place?.evidence[photoIndex].findings);
  else photoEditor.open(view, draft.corrections[photoIndex], search.corrections[photoIndex]?.edits ?? []);
}

function drawWorld() {
  if (world && search && !$("#world").hidden) world.show(search, photoIndex);
}

function drawMaps() {
  if (!world) return map.showRelease(search.release);
  const onTop = place ? releaseOf(place, search) : search.release;
  const shown = [search.id, search.stage, onTop?.id].join();
  if (shown !== mapsShown) map.showReleases(search.release ? [search.release] : search.cities.map((city) => city.release), onTop);
  mapsShown = shown;
}

function showPlace(shown) {
  place = shown;
  drawMaps();
  showCandidates(search.candidates, place?.id, pick, !theCase.city);
  map.showCandidates(search.candidates, place?.id, pick);
  map.showPlace(place);
  showEvidence(place, search, photoIndex, refreshVerdicts);
  drawPhoto();
  drawWorld();
}

async function choose(candidate) {
  picking = candidate;
  const detailed = await api("GET", `candidates/${candidate.id}/`);
  if (picking === candidate) showPlace(withKeys(detailed));
}

function pick(candidate) {
  history.replaceState(null, "", `${search.url}&candidate=${candidate.rank}`);
  if (!$("#claims").hidden || $("#world")?.hidden === false) openTab("evidence");
  map.zoomTo(candidate);
  return choose(candidate);
}

async function refreshVerdicts() {
  search.candidates = (await api("GET", `searches/${search.id}/`)).candidates;
  await choose(place);
}

function setArea(box) {
  draft.within = box;
  map.showArea(box);
  $("#clear-area").disabled = !box;
}

function startDraft() {
  const given = photos.map((_, at) => search.corrections[at] ?? {});
  draft = { corrections: given.map(({ camera, edits = [] }) => ({ camera: { ...camera }, edits: [...edits] })) };
  const values = { ...search, release: search.release?.id };
  for (const field of $$("#options [name]")) field.value = values[field.name] ?? "";
  setArea(search.within);
  if (sketchEditor) sketchEditor.load(search);
}

function showExports() {
  const link = (href, text) => html("a", { href, target: "_blank" }, text);
  put($("#exports"),
    search.stage === "done" && Object.entries(EXPORTS).map(([form, text]) => link(`/api/searches/${search.id}/export/${form}/`, text)),
    photos.map((photo) => link(photo.urls.original, `Original: ${photo.name}`)),
  );
  $("#export").hidden = !$("#exports").children.length;
}

async function openSearch(id, rank) {
  const { searches } = theCase;
  put($("#history"), searches.map((other, at) =>
    option(other.id, `Search ${searches.length - at} · ${when(other.created_at)}`, other.id === id)));
  const mine = (watching = {});
  picking = null;
  if (search) showPlace(null);
  await watch(`searches/${id}/`, async (news) => {
    if (watching !== mine) return false;
    if (news.stage === mine.stage) return true;
    const isFirst = !mine.stage;
    // A draft tells the edits that are already painted by identity.
    search = isFirst ? news : { ...news, corrections: search.corrections };
    mine.stage = search.stage;
    if (isFirst) {
      history.replaceState(null, "", search.url + (rank ? `&candidate=${rank}` : ""));
      startDraft();
    }
    showStatus(search);
    showExports();
    showPlace(null);
    claims.show(search);
    map.showHeat(search.heat);
    $("#more").hidden = !config.isOwner || search.candidates.length < search.top || search.top >= config.mostCandidates;
    if (isBusy(search) || !search.candidates.length) return true;
    map.showTruth(theCase.simulated_at);
    map.overview(search.candidates.filter(({ release }) => release === search.candidates[0].release));
    const linked = search.candidates[rank - 1];
    await (linked ? pick(linked) : choose(search.candidates[0]));
  });
}

async function startSearch(options) {
  const created = await api("POST", `cases/${theCase.id}/searches/`, options);
  theCase.searches.unshift(created);
  openTab("evidence");
  openSearch(created.id);
}

async function rankAgain() {
  const fields = $$("#options [name]").map(({ name, value }) => [name, value === "" ? null : value]);
  await startSearch({ ...draft, ...Object.fromEntries(fields), top: search.top, ...(sketchEditor && (await sketchEditor.value())) });
}

/** The search that is shown, with only these changes. */
function searchAgain(changes) {
  const { method, heading_deg, heading_tolerance_deg, within, corrections, description, sketch } = search;
  const same = { method, heading_deg, heading_tolerance_deg, within, corrections, description, sketch };
  return startSearch({ ...same, release: search.release?.id ?? null, top: search.top, ...changes });
}

const releaseOptions = ({ name, releases }) => releases.map(({ id, number, created_at, is_active }) =>
  option(id, `${world ? `${name} ` : ""}${number}: ${is_active ? "current" : when(created_at)}`));
put($("#options [name=release]"), world && option("", "Every city"), cities.filter(({ name }) => world || name === theCase.city).map(releaseOptions));
if (world) addOutlines(map.map), map.overview();
if (photoEditor) setUpPhoto(drawPhoto);
if (config.isOwner) setUpSharing(theCase);
onSubmit($("#correct"), rankAgain);
$("#more").addEventListener("click", () => searchAgain({ top: Math.min(search.top + MORE, config.mostCandidates) }));
$("#history").addEventListener("change", ({ target }) => openSearch(target.value));
$("#overview").addEventListener("click", () => map.overview());
$("#draw-area").addEventListener("click", ({ target }) => map.drawBox(target, setArea));
$("#view-area").addEventListener("click", () => setArea(map.viewBox));
$("#clear-area").addEventListener("click", () => setArea(null));
addEventListener("click", ({ target }) => target.closest("#export summary") || ($("#export").open = false));
openTab("evidence");

const address = new URLSearchParams(location.search);
const linked = theCase.searches.find(({ id }) => id === address.get("search"));
openSearch((linked ?? theCase.searches[0]).id, address.get("candidate"));
