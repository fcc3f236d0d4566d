// The map: the city, the heat, numbered candidates, and what one of them sees.
import { toLatLngs } from "./bounds.js";
import { $, config, drag, html, put } from "./dom.js";
import { HeatLayer } from "./heat.js";

const CONE_M = 45;
const ACCENT = "#0f6b6b";
const ZOOMS = { maxZoom: 21, maxNativeZoom: 19 };

const toBox = (bounds) => bounds.toBBoxString().split(",").map(Number);
const asMarkup = (text) => html("span", {}, text).innerHTML; // Leaflet takes attributions as HTML

const baseLayer = ({ tile_url, attribution }, options) =>
  L.tileLayer(tile_url, { ...ZOOMS, minZoom: 8, attribution: asMarkup(attribution), ...options });

function step({ lat, lon }, headingDeg, metres) {
  const [heading, degrees] = [(headingDeg * Math.PI) / 180, metres / 111_320];
  return [lat + degrees * Math.cos(heading), lon + (degrees * Math.sin(heading)) / Math.cos((lat * Math.PI) / 180)];
}

function cone(place, { heading_deg, hfov_deg }) {
  const arc = Array.from({ length: 49 }, (_, at) => step(place, heading_deg + hfov_deg * (at / 48 - 0.5), CONE_M));
  const style = { color: ACCENT, weight: 1.5, fillOpacity: 0.1, interactive: false, className: "cone" };
  const apex = [place.lat, place.lon];
  return [L.polygon(hfov_deg < 360 ? [apex, ...arc] : arc, style), L.polyline([apex, arc[24]], { ...style, dashArray: "4 4" })];
}

const keyed = (layer, key) => layer.on("add", () => (layer.getElement().dataset.key = key));

function findingShape(finding, line) {
  const points = line.map(([lon, lat]) => [lat, lon]);
  const className = `finding ${finding.status}`;
  const shape = points.length === 1
    ? L.circleMarker(points[0], { radius: 5.5, weight: 1.5, fillOpacity: 1, className: `${className} point` })
    : L.polyline(points, { weight: 5, className: `${className} wall` });
  return keyed(shape, finding.key).bindTooltip(html("span", {}, `${finding.title}. ${finding.note}`), { sticky: true });
}

function flag({ lat, lon }, text) {
  const icon = L.divIcon({ className: "flag", html: html("span", {}, text), iconSize: [0, 0] });
  return [
    L.circleMarker([lat, lon], { radius: 4, color: "#6a3fb5", fillOpacity: 1, interactive: false }),
    L.marker([lat, lon], { icon, interactive: false, keyboard: false }),
  ];
}

export class CaseMap {
  #groups = {};
  #release;
  #disarm;

  constructor(map) {
    this.map = map;
    const { url, attribution } = config.outsideTiles;
    if (!url) return;
    // The site's own policy sends no Referer, and OpenStreetMap's servers refuse that.
    const outside = L.tileLayer(url, { ...ZOOMS, zIndex: 2, attribution, referrerPolicy: "origin" });
    L.control.layers(null, { "Outside map": outside.addTo(map) }, { position: "topleft" }).addTo(map);
  }

  #set(name, layers) {
    this.#groups[name]?.remove();
    this.#groups[name] = L.featureGroup(layers.flat()).addTo(this.map);
  }

  showRelease(release) {
    if (this.#release?.id === release.id) return;
    if (!this.#release) this.map.fitBounds(toLatLngs(release.bounds));
    this.#release = release;
    this.#set("base", [baseLayer(release)]);
  }

  /** Several cities' maps. Where two overlap, that of `release` lies on top. */
  showReleases(releases, release) {
    this.#release = release;
    this.#set("base", releases.map((other) =>
      baseLayer(other, { bounds: toLatLngs(other.bounds).pad(0.2), zIndex: Number(other.id === release?.id) })));
  }

  showHeat(points) {
    this.#set("heat", [new HeatLayer(points)]);
  }

  showCandidates(candidates, chosenId, onPick) {
    this.#set("candidates", candidates.map((candidate) => {
      const isChosen = candidate.id === chosenId;
      const face = html("div", {},
        html("span", { class: "arrow", style: `rotate: ${candidate.heading_deg}deg` }),
        html("span", { class: "number" }, candidate.rank),
      );
      const className = `pin ${isChosen ? "chosen" : ""} ${candidate.verdict?.decision ?? ""}`;
      const marker = L.marker([candidate.lat, candidate.lon], {
        icon: L.divIcon({ className, html: face, iconSize: [26, 26] }),
        zIndexOffset: isChosen ? 2000 : 1000 - 10 * candidate.rank,
        keyboard: false,
      });
      return keyed(marker, candidate.id).on("click", () => this.#disarm || onPick(candidate));
    }));
  }

  showPlace(place) {
    const views = place?.evidence ?? [];
    const findings = views.flatMap((view) => view.findings);
    const shapes = findings.map((finding) => finding.lines_lonlat.map((line) => findingShape(finding, line)));
    this.#set("place", [...views.map((view) => cone(place, view)), ...shapes]);
  }

  showArea(box) {
    const style = { color: "#1569c7", weight: 2, dashArray: "6 5", fill: false, interactive: false, className: "area" };
    this.#set("area", box ? [L.rectangle(toLatLngs(box), style)] : []);
  }

  showClaims(claims) {
    const style = { color: "#6a3fb5", weight: 2, fillOpacity: 0.06, interactive: false };
    this.#set("claims", claims.map((claim) => [
      L.rectangle(L.latLng(claim.lat, claim.lon).toBounds(2 * claim.radius_m), style),
      ...flag(claim, "Claim"),
    ]));
  }

  showTruth(point) {
    this.#set("truth", point ? flag(point, "Simulated from here") : []);
  }

  zoomTo({ lat, lon }) {
    this.map.fitBounds(L.latLng(lat, lon).toBounds(2.6 * CONE_M), { animate: false });
  }

  /** Of these places, or else of all candidates. */
  overview(places) {
    const bounds = places ? L.latLngBounds(places.map(({ lat, lon }) => [lat, lon])) : this.#groups.candidates?.getBounds();
    const shown = bounds?.isValid() ? bounds : toLatLngs(this.#release?.bounds ?? [-180, -60, 180, 75]);
    this.map.fitBounds(shown, { padding: [22, 22], maxZoom: 17, animate: false });
  }

  get viewBox() {
    return toBox(this.map.getBounds());
  }

  /** Makes the next press on the map `button`'s own. The button again, or Escape, gives up. */
  #arm(button, hint, onPress) {
    const wasArmed = button.ariaPressed === "true";
    this.#disarm?.();
    if (wasArmed) return;
    const over = new AbortController();
    const setArmed = (isArmed) => {
      button.ariaPressed = isArmed;
      $("#map").classList.toggle("armed", isArmed);
      put($("#map-hint"), hint).hidden = !isArmed;
      this.map.dragging[isArmed ? "disable" : "enable"]();
    };
    this.#disarm = () => (over.abort(), setArmed(false), (this.#disarm = null));
    setArmed(true);
    $("#map").scrollIntoView({ block: "nearest" });
    const press = (event) => event.target.closest(".leaflet-control") || onPress(this.map.mouseEventToLatLng(event));
    $("#map").addEventListener("pointerdown", press, { signal: over.signal });
    addEventListener("keydown", ({ key }) => key === "Escape" && this.#disarm(), { signal: over.signal });
  }

  pickPoint(button, onPoint) {
    this.#arm(button, "Click the claimed position.", (point) => (this.#disarm(), onPoint(point)));
  }

  drawBox(button, onBox) {
    this.#arm(button, "Drag over the area to search.", (corner) => {
      const boxTo = (event) => toBox(L.latLngBounds(corner, this.map.mouseEventToLatLng(event)));
      drag((event) => this.showArea(boxTo(event)), (event) => {
        const box = boxTo(event);
        this.#disarm?.();
        onBox(box[0] < box[2] && box[1] < box[3] ? box : null);
      });
    });
  }
}
