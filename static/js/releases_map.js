// What the maps on the admin's pages share.
import { toLatLngs } from "./bounds.js";
import { html } from "./dom.js";

export const whenMapIsReady = (use) => addEventListener("map:init", ({ detail }) => use(detail.map));

export function addBase(map, { url, bounds, credit }) {
  const reach = toLatLngs(bounds).pad(0.2);
  const attribution = html("span", {}, credit).innerHTML; // Leaflet takes it as HTML
  return L.tileLayer(url, { minZoom: 8, maxZoom: 20, bounds: reach, attribution }).addTo(map);
}

export const show = (map, bounds) => map.fitBounds(bounds, { padding: [24, 24], maxZoom: 18, animate: false });
