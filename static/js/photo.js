// The photo, with the detected objects and the map's predicted view drawn over it.
import { $, html, put, svg, words } from "./dom.js";

const TONES = {
  building: "#ff8a5c", tree: "#5fe06a", water: "#4db8ff", grass: "#b9e356", fence: "#d9a7ff",
  vehicle: "#ff7ac8", lamp_post: "#ffe14d", traffic_sign: "#6f8cff",
};

export const points = (line) => line.map((uv) => uv.join(",")).join(" ");

export function objectShape(object, attributes = {}) {
  const style = `--tone: ${TONES[object.label] ?? "#fff"}`;
  return svg("polygon", { class: "object", points: points(object.line_uv), style, ...attributes },
    svg("title", {}, words(object.label)));
}

function findingShape(finding) {
  const strokes = ["reach", "shade", "line"].map((kind) =>
    finding.lines_uv.map((line) => svg("polyline", { class: kind, points: points(line) })));
  return svg("g", { class: `finding ${finding.status} ${finding.class_name}`, "data-key": finding.key },
    svg("title", {}, `${finding.title}. ${finding.note}`), strokes);
}

export function setUpPhoto(redraw) {
  const setFrame = (name, value) => $("#frame").style.setProperty(name, value);
  $("#photo").addEventListener("load", ({ target }) => setFrame("--aspect", target.naturalWidth / target.naturalHeight));
  $("#zoom").addEventListener("input", ({ target }) => setFrame("--zoom", target.value));
  $("#show-objects").addEventListener("change", redraw);
  $("#show-findings").addEventListener("change", redraw);
}

export function showPicture(photos, index, view, onPick) {
  const source = `${photos[index].urls.preview}?turns=${view?.quarter_turns ?? 0}`;
  if ($("#photo").getAttribute("src") !== source) $("#photo").src = source;
  put($("#photo-picker"), photos.length > 1 && photos.map((photo, at) =>
    html("button", { title: photo.name, "aria-label": `Photo ${at + 1}`, "aria-pressed": String(at === index), onclick: () => onPick(at) }, at + 1)));
}

export function showOverlay(view, findings = []) {
  put($("#overlay"),
    $("#show-objects").checked && view?.objects.map((object) => objectShape(object)),
    $("#show-findings").checked && findings.map(findingShape),
  );
}
