// Correcting a photo: its objects and its camera. Nothing is sent until the user ranks again.
import { $, $$, ARROWS, capital, clamp, drag, html, put, svg, words } from "./dom.js";
import { objectShape, points } from "./photo.js";

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const corners = ([left, top, right, bottom]) => [[left, top], [right, top], [right, bottom], [left, bottom]];
const round = (value) => Number(value.toFixed(4));

function shifted(box, across, down) {
  const shift = [clamp(across, -box[0], 1 - box[2]), clamp(down, -box[1], 1 - box[3])];
  return box.map((edge, at) => round(edge + shift[at % 2]));
}

/** The objects as they will be once the edit is painted in. */
function preview(objects, { action, label, box, to_label, to_box }) {
  if (action === "add") return [...objects, { label, box, line_uv: corners(box) }];
  return objects.flatMap((object) => {
    if (object.label !== label || !same(object.box, box)) return [object];
    if (action === "relabel") return [{ ...object, label: to_label }];
    if (action === "delete") return [];
    const line_uv = object.line_uv.map(([u, v]) => [u + to_box[0] - box[0], v + to_box[1] - box[1]]);
    return [{ label, box: to_box, line_uv }];
  });
}

export class PhotoEditor {
  #view;
  #corrections;
  #painted; // the edits that the view's objects already show
  #picked;
  #tool;

  constructor(onTurn) {
    for (const choice of $$("#new-label option")) choice.text = words(choice.value);
    $("#new-label").value = "tree";
    $("#add-object").addEventListener("click", ({ detail, target }) => {
      const byKeyboard = detail === 0;
      if (byKeyboard) this.#add([0.48, 0.35, 0.52, 0.55]);
      else this.#arm(target);
    });
    $("#set-horizon").addEventListener("click", ({ target }) => this.#arm(target));
    $("#overlay").addEventListener("pointerdown", (event) => this.#tool && this.#useTool(event));
    $("#camera").addEventListener("change", ({ target: { name, value, type } }) => {
      this.#corrections.camera[name] = value === "" ? null : type === "number" ? Number(value) : value;
      this.#draw();
    });
    $("#turn").addEventListener("click", () => {
      // Boxes and angles of the old picture mean nothing on the turned one.
      const quarter_turns = ((this.#corrections.camera.quarter_turns ?? 0) + 1) % 4;
      Object.assign(this.#corrections, { camera: { quarter_turns }, edits: [] });
      onTurn();
    });
  }

  /** Edits `corrections` in place. */
  open(view, corrections, painted) {
    [this.#view, this.#corrections, this.#painted] = [view, corrections, painted];
    const { camera, horizon_uv } = view ?? {};
    const horizonV = horizon_uv?.[horizon_uv.length >> 1]?.[1];
    const estimates = { hfov_deg: camera?.hfov_deg.toFixed(0), roll_deg: camera?.roll_deg.toFixed(1), horizon_v: horizonV?.toFixed(2) };
    for (const field of $$("#camera [name]")) {
      field.value = corrections.camera[field.name] ?? "";
      field.placeholder = `auto: ${estimates[field.name] ?? "…"}`;
    }
    $("#camera option").text = `auto: ${$(`#camera option[value="${camera?.projection}"]`)?.text.split(" ")[0].toLowerCase() ?? "…"}`;
    this.#draw();
  }

  close() {
    if (this.#tool) this.#arm(this.#tool);
  }

  #arm(button) {
    this.#tool = this.#tool === button ? null : button;
    for (const tool of [$("#add-object"), $("#set-horizon")]) tool.ariaPressed = tool === this.#tool;
    $("#overlay").classList.toggle("armed", Boolean(this.#tool));
  }

  #toUv({ clientX, clientY }) {
    const { left, top, width, height } = $("#overlay").getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((share) => round(clamp(share, 0, 1)));
  }

  #useTool(press) {
    const [u, v] = this.#toUv(press);
    const isHorizon = this.#tool === $("#set-horizon");
    this.close();
    if (isHorizon) {
      $("#camera [name=horizon_v]").value = this.#corrections.camera.horizon_v = v;
      return this.#draw();
    }
    const ghost = $("#overlay").appendChild(objectShape({ label: $("#new-label").value, line_uv: [] }));
    const boxTo = (event) => {
      const [toU, toV] = this.#toUv(event);
      const [left, top] = [Math.min(u, toU, 0.997), Math.min(v, toV, 0.997)];
      return [left, top, Math.max(u, toU, left + 0.003), Math.max(v, toV, top + 0.003)].map(round);
    };
    drag((event) => ghost.setAttribute("points", points(corners(boxTo(event)))), (event) => this.#add(boxTo(event)));
  }

  #add(box) {
    this.#record({ action: "add", label: $("#new-label").value, box });
  }

  #record(edit) {
    const { edits } = this.#corrections;
    const last = edits.at(-1);
    const lastBox = last?.action === "add" ? "box" : "to_box";
    const goesOn = edit.action === "move" && last && !this.#painted.includes(last) && same(last[lastBox], edit.box);
    if (goesOn) last[lastBox] = edit.to_box;
    else edits.push(edit);
    this.#picked = edit.to_box ?? edit.box;
    this.#draw();
    $("#overlay .picked")?.focus({ preventScroll: true });
  }

  #draw() {
    const { camera, edits } = this.#corrections;
    const objects = edits.filter((edit) => !this.#painted.includes(edit)).reduce(preview, this.#view?.objects ?? []);
    const horizon = camera.horizon_v == null ? this.#view?.horizon_uv ?? [] : [[0, camera.horizon_v], [1, camera.horizon_v]];
    put($("#overlay"), objects.map((object) => this.#shape(object)), svg("polyline", { class: "horizon", points: points(horizon) }));
    this.#showPicked(objects.find((object) => same(object.box, this.#picked)));
    put($("#edits"), edits.map((edit, at) => html("li", {},
      `${capital(edit.action)} ${words(edit.label)}${edit.to_label ? ` as ${words(edit.to_label)}` : ""} `,
      html("button", { type: "button", class: "link", onclick: () => (edits.splice(at, 1), this.#draw()) }, "Undo"),
    )));
  }

  #showPicked(object) {
    if (!object) return put($("#picked"), html("span", { class: "small muted" }, "Or pick one on the photo to move, relabel or delete it."));
    const { label, box } = object;
    const relabel = $("#new-label").cloneNode(true);
    Object.assign(relabel, { id: "relabel", value: label, ariaLabel: "Relabel the picked object" });
    relabel.addEventListener("change", () => this.#record({ action: "relabel", label, box, to_label: relabel.value }));
    const remove = () => this.#record({ action: "delete", label, box });
    put($("#picked"), html("span", { class: "small muted" }, "Picked:"), relabel,
      html("button", { type: "button", class: "danger", onclick: remove }, "Delete"));
  }

  #shape(object) {
    const { label, box } = object;
    const move = (across, down) => this.#record({ action: "move", label, box, to_box: shifted(box, across, down) });
    const shape = objectShape(object, {
      tabindex: 0,
      "data-label": label,
      onfocus: () => {
        this.#picked = box;
        for (const other of $$("#overlay .object")) other.classList.toggle("picked", other === shape);
        this.#showPicked(object);
      },
      onpointerdown: (press) => {
        const start = this.#toUv(press);
        const shiftTo = (event) => this.#toUv(event).map((share, at) => share - start[at]);
        drag((event) => shape.setAttribute("transform", `translate(${shiftTo(event)})`), (event) => {
          const isDrag = Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > 3;
          shape.removeAttribute("transform");
          if (isDrag) move(...shiftTo(event));
        });
      },
      onkeydown: (event) => {
        if (event.key in ARROWS) move(...ARROWS[event.key].map((step) => step * 0.005));
        else if (["Delete", "Backspace"].includes(event.key)) this.#record({ action: "delete", label, box });
        else return;
        event.preventDefault();
      },
    });
    shape.classList.toggle("picked", same(box, this.#picked));
    return shape;
  }
}
