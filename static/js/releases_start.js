// Starting an import: from files, or from a box drawn on the map.
import { $, config, drag, html } from "./dom.js";
import { toLatLngs } from "./bounds.js";
import { addBase, show, whenMapIsReady } from "./releases_map.js";
import { addOutlines } from "./world.js";

$("#upload").addEventListener("submit", (event) => {
  const files = [...event.target.files.files];
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  $("#too-large").hidden = bytes <= config.mostBytes && files.length <= config.mostFiles;
  if (!$("#too-large").hidden) return event.preventDefault();
  event.submitter.textContent = "Uploading…";
});

whenMapIsReady((map) => {
  addOutlines(map);
  map.setView([35, 0], 1, { animate: false }); // a zoom under way would swallow the next one
  for (const city of config.cities) {
    addBase(map, city);
    const bounds = toLatLngs(city.bounds);
    L.circleMarker(bounds.getCenter(), { radius: 5, color: "#0f6b6b" })
      .bindTooltip(html("span", {}, city.name))
      .on("click", () => show(map, bounds))
      .addTo(map);
  }
  // Only on request, since that server learns where this map is looking.
  $("#world").addEventListener("click", ({ target }) => {
    const options = { attribution: config.world.attribution, referrerPolicy: "origin", zIndex: 0 };
    L.tileLayer(config.world.url, options).addTo(map);
    target.hidden = true;
  });

  const [field, button] = [$("#osm").box, $("#draw")];
  const outline = L.rectangle([[0, 0], [0, 0]], { color: "#0f6b6b", weight: 2, interactive: false });
  const setArmed = (isArmed) => {
    button.ariaPressed = isArmed;
    map.dragging[isArmed ? "disable" : "enable"]();
  };
  button.addEventListener("click", () => setArmed(button.ariaPressed !== "true"));
  $("#map").addEventListener("pointerdown", (press) => {
    if (button.ariaPressed !== "true" || press.target.closest(".leaflet-control")) return;
    const pointAt = (event) => map.mouseEventToLatLng(event);
    const move = (event) => {
      const bounds = L.latLngBounds(pointAt(press), pointAt(event));
      outline.setBounds(bounds).addTo(map);
      const box = map.wrapLatLngBounds(bounds).toBBoxString().split(",");
      field.value = box.map((degrees) => Number(degrees).toFixed(5)).join(",");
    };
    drag(move, () => setArmed(false));
  });
  const showTypedBox = () => {
    const box = field.value.split(",").map(Number);
    if (box.length !== 4 || box.some(Number.isNaN)) return;
    show(map, outline.setBounds(toLatLngs(box)).addTo(map).getBounds());
  };
  field.addEventListener("change", showTypedBox);
  showTypedBox(); // it may have been filled before the map was ready
});
