// A sample of each uploaded layer, over the city as it is now.
import { $$, config } from "./dom.js";
import { toLatLngs } from "./bounds.js";
import { addBase, show, whenMapIsReady } from "./releases_map.js";

const renderer = L.canvas();

function shapesOf({ shapes }) {
  const drawn = Object.keys(config.colours).filter((name) => name in shapes).map((name) => {
    const fillColor = config.colours[name];
    const style = { renderer, fillColor, color: "#3c4a52", weight: 0.6, fillOpacity: 0.9, interactive: false };
    const pointToLayer = (_, point) => L.circleMarker(point, { ...style, radius: 3 });
    return L.geoJSON(shapes[name], { style, pointToLayer });
  });
  return L.layerGroup(drawn);
}

whenMapIsReady((map) => {
  const boxes = [config.base, ...config.layers].filter((layer) => layer?.bounds).map(({ bounds }) => toLatLngs(bounds));
  if (boxes.length) show(map, boxes.reduce((all, box) => all.extend(box)));
  else map.setView([35, 0], 1, { animate: false });
  if (config.base) addBase(map, config.base).setOpacity(0.55);
  const groups = config.layers.map((layer) => shapesOf(layer).addTo(map));
  for (const button of $$("[data-show]")) {
    button.addEventListener("click", () => {
      groups.forEach((group) => group.remove());
      groups[button.dataset.show].addTo(map);
      show(map, toLatLngs(config.layers[button.dataset.show].bounds));
    });
  }
});
