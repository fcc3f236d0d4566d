// A witness's sketch: objects around a viewer, read from words and edited by hand.
import { api } from "./api.js";
import { $, ARROWS, clamp, config, drag, html, option, put, svg, words } from "./dom.js";

const RADIUS = 170;
const [NEAREST_M, FARTHEST_M, UNSAID_M] = [2, 150, 22];
const DIRECTIONS = ["ahead", "ahead, right", "right", "behind, right", "behind", "behind, left", "left", "ahead, left"];
const COMPASS = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"];
const DISTANCES_M = [4, 10, 20, 40, 80];
const BY_HAND = { from_north: false, relation: null, anchor: null };

const octant = (bearingDeg) => (Math.round(bearingDeg / 45) + 16) % 8;
const toRadius = (metres) => (RADIUS * Math.log(clamp(metres, 4, FARTHEST_M) / NEAREST_M)) / Math.log(FARTHEST_M / NEAREST_M);
const toMetres = (radius) => NEAREST_M * (FARTHEST_M / NEAREST_M) ** (Math.min(radius, RADIUS) / RADIUS);
const amount = (item) => (item.count ? `${item.count}${item.or_more ? "+" : ""}` : "no");

export class SketchEditor {
  #sketch = { items: [], heading_deg: null };
  #readText = "";

  constructor({ editable = true, onEdit = () => {} } = {}) {
    Object.assign(this, { editable, onEdit });
    put($("#new-class"), Object.keys(config.colours).map((name) => option(name, words(name), name === "tree")));
    $("#read").addEventListener("click", () => this.#read());
    $("#add-item").addEventListener("click", () => {
      const { items } = this.#sketch;
      const id = Math.max(-1, ...items.map((item) => item.id)) + 1;
      items.push({ id, class_name: $("#new-class").value, count: 1, bearing_deg: null, distance_m: null });
      this.#draw();
    });
    this.#draw();
  }

  load({ description, sketch }) {
    $("#description").value = this.#readText = description;
    this.#sketch = structuredClone(sketch);
    this.#draw();
  }

  async value() {
    const text = $("#description").value;
    if (text.trim() && text !== this.#readText) await this.#read();
    return { description: text, sketch: this.#sketch };
  }

  async #read() {
    const description = $("#description").value;
    const { sketch, ignored } = await api("POST", "sketches/", { description });
    this.load({ description, sketch });
    const marks = ignored.map((phrase) => [" ", html("mark", {}, phrase)]);
    put($("#ignored"), marks.length ? ["Not understood:", marks] : "Every word was understood.");
  }

  #change(item, fields, focus) {
    Object.assign(item, fields);
    this.#draw();
    this.onEdit();
    if (focus) $(`[data-key="item-${item.id}"]${focus}`)?.focus();
  }

  #remove(item) {
    this.#sketch.items = this.#sketch.items.filter((other) => other !== item);
    this.#draw();
  }

  #draw() {
    const { items, heading_deg } = this.#sketch;
    const unplaced = items.filter((item) => item.bearing_deg == null);
    const step = Math.min(70, 420 / unplaced.length);
    const parked = (item) => [step * (unplaced.indexOf(item) - (unplaced.length - 1) / 2), RADIUS + 58];
    const text = (x, y, content) => svg("text", { x, y }, content);
    put($("#sketch"), svg("svg", { viewBox: `-220 -195 440 ${unplaced.length ? 460 : 390}`, "aria-label": "Sketch" },
      [10, 40, FARTHEST_M].map((metres) => [
        svg("circle", { class: "ring", r: toRadius(metres) }),
        text(0, toRadius(metres) - 9, `${metres} m`),
      ]),
      text(0, -RADIUS - 11, "ahead"), text(0, RADIUS + 11, "behind"),
      text(-RADIUS - 18, 0, "left"), text(RADIUS + 20, 0, "right"),
      unplaced.length > 0 && text(0, RADIUS + 35, "No direction given. Drag into place:"),
      svg("path", { class: "viewer", d: "M0-13 9 10 0 5-9 10z" }),
      items.map((item) => this.#thing(item, item.bearing_deg == null ? parked(item) : this.#place(item))),
    ));
    put($("#items"), items.map((item) => this.#row(item)));
    const forget = html("button", { type: "button", class: "link", onclick: () => this.#change(this.#sketch, { heading_deg: null }) }, "Forget that");
    put($("#facing"), heading_deg != null && [`Facing ${COMPASS[octant(heading_deg)]}. `, forget]);
  }

  #place(item) {
    const bearing = ((item.bearing_deg - (item.from_north ? this.#sketch.heading_deg ?? 0 : 0)) * Math.PI) / 180;
    const radius = toRadius(item.distance_m ?? UNSAID_M);
    return [radius * Math.sin(bearing), -radius * Math.cos(bearing)];
  }

  #moveTo(item, x, y) {
    const bearing_deg = Math.round((Math.atan2(x, -y) * 180) / Math.PI);
    const distance_m = Math.round(toMetres(Math.hypot(x, y)));
    this.#change(item, { ...BY_HAND, bearing_deg, distance_m, bearing_spread_deg: 20 }, ".thing");
  }

  #thing(item, [x, y]) {
    const radius = { large: 17, small: 10 }[item.size] ?? 13;
    const kind = `thing ${item.distance_m == null ? "vague" : ""} ${item.count ? "" : "absent"}`;
    const thing = svg("g", { class: kind, transform: `translate(${x} ${y})`, "data-key": `item-${item.id}` },
      svg("circle", { r: radius, fill: config.colours[item.class_name] }),
      svg("text", {}, amount(item)),
      svg("text", { y: radius + 9 }, words(item.class_name)),
    );
    if (!this.editable) return thing;
    thing.setAttribute("tabindex", 0);
    thing.addEventListener("pointerdown", () => {
      const toSketch = thing.ownerSVGElement.getScreenCTM().inverse();
      let at;
      drag(({ clientX, clientY }) => {
        at = new DOMPoint(clientX, clientY).matrixTransform(toSketch);
        thing.setAttribute("transform", `translate(${at.x} ${at.y})`);
      }, () => at && this.#moveTo(item, at.x, at.y));
    });
    thing.addEventListener("keydown", (event) => {
      const step = ARROWS[event.key];
      if (!step) return;
      event.preventDefault();
      this.#moveTo(item, x + 12 * step[0], y + 12 * step[1]);
    });
    return thing;
  }

  #row(item) {
    const choose = (label, current, choices, toFields) => html("select", {
      "aria-label": label,
      onchange: ({ target }) => this.#change(item, toFields(target.value), ` [aria-label="${label}"]`),
    }, choices.map(([value, text]) => option(value, text, String(value) === String(current ?? ""))));
    const number = (value) => (value === "" ? null : Number(value));
    const distance = item.distance_m == null ? null : Math.round(item.distance_m);
    const distances = [...new Set([...DISTANCES_M, distance ?? DISTANCES_M[0]])].sort((a, b) => a - b);
    const amounts = [...new Set(["no", "1", "1+", "2", "2+", "3", "3+", "4", "5", "5+", amount(item)])];
    const directions = (item.from_north ? COMPASS : DIRECTIONS).map((name, index) => [45 * index, name]);
    const anchor = this.#sketch.items.find((other) => other.id === item.anchor);
    return html("li", { "data-key": `item-${item.id}` },
      choose("How many", amount(item), amounts.map((text) => [text, text]),
        (text) => ({ count: parseInt(text) || 0, or_more: text.endsWith("+") })),
      choose("Object", item.class_name, Object.keys(config.colours).map((name) => [name, words(name)]),
        (class_name) => ({ class_name })),
      choose("Direction", item.bearing_deg == null ? "" : 45 * octant(item.bearing_deg), [["", "anywhere"], ...directions],
        (value) => ({ ...BY_HAND, from_north: Boolean(item.from_north), bearing_deg: number(value) })),
      choose("Distance", distance, [["", "any range"], ...distances.map((metres) => [metres, `${metres} m`])],
        (value) => ({ distance_m: number(value) })),
      choose("Size", item.size, [["", "any size"], ["small", "small"], ["large", "large"]],
        (size) => ({ size: size || null })),
      html("button", { type: "button", class: "link", onclick: () => this.#remove(item) }, "Remove"),
      anchor && html("span", { class: "small muted" }, `${words(item.relation)} the ${words(anchor.class_name)}`),
    );
  }
}
