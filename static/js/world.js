// A case whose city is not known: how each city fared, and what the worldwide model suggests.
import { api, isBusy } from "./api.js";
import { toLatLngs } from "./bounds.js";
import { $, config, html, percent, put, svg } from "./dom.js";
import { HeatLayer } from "./heat.js";

const OUTLINES_UNTIL_ZOOM = 8; // they are too coarse for a city, whose own map takes over there
const SHADE = [10, 22, 28];

let outlines;

/** Lays the world's countries under everything else on a Leaflet map. */
export async function addOutlines(map) {
  map.setMinZoom(0); // or Leaflet zooms in to the cities' maps whenever they are its only tiles
  map.createPane("outlines").style.zIndex = 150;
  const style = { color: "#a9b0ab", weight: 0.7, fillColor: "#f4f2ec", fillOpacity: 1 };
  const land = L.geoJSON(await (outlines ??= api("GET", "cities/outlines/")), { pane: "outlines", style, interactive: false, attribution: "Natural Earth" });
  const update = () => (map.getZoom() < OUTLINES_UNTIL_ZOOM ? land.addTo(map) : land.remove());
  map.on("zoomend", update).whenReady(update);
}

/** Shades the photo where the selected scene's queries did not look. */
export function attentionShape({ attention }) {
  const [width, height] = [attention[0].length, attention.length];
  const pixels = Uint8ClampedArray.from(attention.flat().flatMap((level) => [...SHADE, 0.85 * (255 - level)]));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").putImageData(new ImageData(pixels, width), 0, 0);
  return svg("image", { class: "attention", href: canvas.toDataURL(), width: 1, height: 1, preserveAspectRatio: "none" });
}

function cityDot({ name, release }) {
  const style = { radius: 4, color: "#fff", weight: 1, fillColor: "#14232a", fillOpacity: 1 };
  return L.circleMarker(toLatLngs(release.bounds).getCenter(), style).bindTooltip(html("span", {}, name));
}

export class WorldPanel {
  #map;
  #layers;
  #drawn;

  constructor(searchAgain) {
    this.searchIn = (release, text) =>
      config.isOwner && html("button", { class: "link", onclick: () => searchAgain({ release, within: null }) }, text);
  }

  show(search, photoIndex) {
    const { world, cities } = search;
    const isRead = Boolean(world?.heat);
    $("#no-world-model").hidden = !cities.length || Boolean(world || search.sketch);
    $("#world-map").hidden = !isRead;
    put($("#world-cities"),
      search.release ? html("p", {}, "This search is of one city. ", this.searchIn(null, "Search every city"))
        : cities.length ? this.#table(cities, isRead)
        : html("p", { class: "empty" }, isBusy(search) ? "Every city is being searched." : "No city gave a result."),
      world?.error && html("p", { class: "notice warning" }, world.error),
    );
    put($("#world-note"), isRead && [
      `Selected scene: ${world.photos[photoIndex].scenes.join(", ")}`,
      world.model_labelled && " (model-labelled: clusters of like pictures)",
      ". The photo is lit where its queries looked. The heat and the prior are a hint from the worldwide model, ",
      `which is often wrong: they order the cities, and change no chance. Model: ${world.version}.`,
    ]);
    if (isRead) this.#drawMap(search);
  }

  #table(cities, withPrior) {
    const row = (tag, ...cells) => html("tr", {}, cells.filter((cell) => cell !== null).map((cell) => html(tag, {}, cell)));
    return html("table", {},
      html("thead", {}, row("th", "City", withPrior ? "Prior" : null, "Its best places", "")),
      html("tbody", {}, cities.map(({ name, release, prior, probability, passed_over }) =>
        row("td", name, withPrior ? percent(prior) : null, passed_over || percent(probability), this.searchIn(release.id, "Only here")))),
    );
  }

  #drawMap({ id, world, cities }) {
    if (!this.#map) {
      this.#map = L.map("world-map", { zoomSnap: 0.25, maxZoom: OUTLINES_UNTIL_ZOOM - 1, scrollWheelZoom: false });
      this.#map.attributionControl.setPrefix("");
      addOutlines(this.#map.fitBounds([[-50, -150], [70, 170]]));
    }
    this.#map.invalidateSize();
    if (this.#drawn === id) return;
    this.#drawn = id;
    this.#layers?.remove();
    this.#layers = L.layerGroup([new HeatLayer(world.heat, { leastRadiusPx: 14, noWrap: true }), ...cities.map(cityDot)]).addTo(this.#map);
  }
}
