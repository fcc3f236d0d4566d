// Where a release differs from the one before. A click on a class shows that class alone.
import { toLatLngs } from "./bounds.js";
import { $$, config, html, put } from "./dom.js";
import { addBase, show, whenMapIsReady } from "./releases_map.js";

const labelOf = (place) => place.class.replaceAll("_", " ") || "no class";

function markers(places) {
  return places.flatMap((place) => {
    const fillColor = getComputedStyle(document.body).getPropertyValue(`--${place.kind}`);
    const style = { fillColor, color: "#fff", weight: 1, fillOpacity: 1, radius: 4.5, className: place.kind };
    const text = `${labelOf(place)}: ${place.kind} ${place.reason && `(${place.reason})`}`;
    return place.lonlat.map(([lon, lat]) => L.circleMarker([lat, lon], style).bindTooltip(() => html("span", {}, text)));
  });
}

whenMapIsReady((map) => {
  show(map, toLatLngs(config.base.bounds));
  addBase(map, config.base);
  let shown = L.featureGroup(markers(config.places)).addTo(map);
  const rows = $$("#report [data-class]");
  for (const row of rows) {
    const own = config.places.filter((place) => labelOf(place) === row.dataset.class);
    const choose = () => {
      const isChosen = !row.classList.contains("chosen");
      rows.forEach((other) => other.classList.toggle("chosen", isChosen && other === row));
      shown.remove();
      shown = L.featureGroup(markers(isChosen ? own : config.places)).addTo(map);
      show(map, isChosen ? shown.getBounds() : toLatLngs(config.base.bounds));
    };
    if (own.length) put(row.cells[0], html("button", { class: "link", onclick: choose }, row.dataset.class));
  }
});
