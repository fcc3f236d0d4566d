// The choropleth of a run, with lines from truth to estimate.
import { html } from "../dom.js";
import { addBase, show } from "../releases_map.js";
import { isHit, outcome } from "./figures.js";

export const UNKNOWN = "url(#hatch)";

export class Atlas {
  #shapes;
  #lines = L.featureGroup();

  /** `describe` gives an area's tooltip from its number. */
  constructor(map, release, features, { onPick, describe }) {
    this.map = map;
    map.options.zoomSnap = 0.25;
    map.invalidateSize();
    this.#shapes = L.geoJSON(features).getLayers();
    const asked = this.#shapes.filter((shape) => shape.feature.properties.queries);
    this.home = L.featureGroup(asked.length ? asked : this.#shapes).getBounds();
    show(map, this.home);
    addBase(map, { url: release.tile_url, bounds: release.bounds, credit: release.attribution });
    this.#shapes.forEach((shape, area) => {
      shape.addTo(map).bindTooltip(() => describe(area), { sticky: true }).on("click", () => onPick(area));
      Object.assign(shape.getElement().dataset, { area });
    });
    this.#lines.addTo(map);
  }

  /** `lookOf` gives an area's colour, and whether to stress its outline. */
  paint(lookOf, chosen) {
    this.#shapes.forEach((shape, area) => {
      const { colour, isStressed } = lookOf(area);
      const isDark = isStressed || area === chosen;
      shape.setStyle({
        fillColor: colour,
        fillOpacity: area === chosen ? 0.12 : chosen === undefined ? 0.72 : 0.35,
        color: isDark ? "#14232a" : colour === UNKNOWN ? "#75848c" : "#fff",
        weight: area === chosen ? 3 : isStressed ? 2 : 0.6,
      });
      if (isDark) shape.bringToFront();
    });
    this.#lines.bringToFront();
  }

  showQueries(queries) {
    this.#lines.clearLayers();
    const isCrowded = queries.length > 60;
    for (const { lat, lon, candidates: [first] } of queries.filter((query) => query.candidates.length)) {
      const style = { color: "#d55e00", weight: isCrowded ? 1 : 2.5, opacity: isCrowded ? 0.35 : 0.9, interactive: false };
      L.polyline([[lat, lon], [first.lat, first.lon]], { ...style, className: "error-line" }).addTo(this.#lines);
      L.circleMarker([first.lat, first.lon], { ...style, radius: 2, fillOpacity: 1 }).addTo(this.#lines);
    }
    for (const query of queries) {
      const [fillColor, color] = isHit(query) ? ["#14232a", "#fff"] : ["#fff", "#d55e00"];
      const style = { radius: isCrowded ? 3.5 : 6, fillColor, color, fillOpacity: 1, weight: isCrowded ? 1 : 2, className: "truth" };
      L.circleMarker([query.lat, query.lon], style)
        .bindTooltip(() => html("span", {}, query.name, " ", outcome(query)))
        .on("click", () => location.assign(query.url))
        .addTo(this.#lines)
        .getElement().dataset.key = `query-${query.number}`;
    }
  }

  zoomTo(area) {
    show(this.map, this.#shapes[area]?.getBounds() ?? this.home);
  }

  zoomToLines() {
    if (this.#lines.getLayers().length) show(this.map, this.#lines.getBounds());
  }
}
