// A heat map of weighted points, drawn tile by tile.

const SPREAD_M = 45;
const RAMP = [[255, 214, 102], [255, 158, 54], [235, 84, 48], [178, 24, 74]];

function colourise({ data }) {
  for (let at = 0; at < data.length; at += 4) {
    const heat = data[at];
    const position = (heat / 256) * (RAMP.length - 1);
    const [low, share] = [Math.floor(position), position % 1];
    for (let band = 0; band < 3; band += 1) {
      data[at + band] = RAMP[low][band] * (1 - share) + RAMP[low + 1][band] * share;
    }
    data[at + 3] = Math.min(heat ** 2 / 90, 205);
  }
}

export const HeatLayer = L.GridLayer.extend({
  /** Points are latitude, longitude and a weight up to 1. */
  initialize(points, options) {
    L.setOptions(this, { className: "heat", zIndex: 5, maxZoom: 21, leastRadiusPx: 30, ...options });
    this.points = points;
  },

  createTile(coords) {
    const size = this.getTileSize();
    const tile = Object.assign(document.createElement("canvas"), { width: size.x, height: size.y });
    const context = tile.getContext("2d", { willReadFrequently: true });
    const pixelM = (156543 * Math.cos((this._map.getCenter().lat * Math.PI) / 180)) / 2 ** coords.z;
    const radius = Math.min(Math.max(SPREAD_M / pixelM, this.options.leastRadiusPx), 60);
    // Each pixel keeps its hottest point, so that many poor fits do not outshine one good one.
    context.fillRect(0, 0, size.x, size.y);
    context.globalCompositeOperation = "lighten";
    for (const [lat, lon, weight] of this.points) {
      const { x, y } = this._map.project([lat, lon], coords.z).subtract(coords.scaleBy(size));
      if (Math.min(x, y) < -radius || Math.max(x, y) > size.x + radius) continue;
      const glow = context.createRadialGradient(x, y, 0, x, y, radius);
      const strength = 255 * Math.sqrt(weight);
      [1, 0.88, 0.55, 0.2, 0].forEach((share, step) => glow.addColorStop(step / 4, `rgb(${share * strength} 0 0)`));
      context.fillStyle = glow;
      context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
    }
    const pixels = context.getImageData(0, 0, size.x, size.y);
    colourise(pixels);
    context.putImageData(pixels, 0, 0);
    tile.style.filter = coords.z >= 18 ? "opacity(.3)" : ""; // up close, the evidence matters more
    return tile;
  },
});
