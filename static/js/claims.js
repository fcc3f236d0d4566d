// Checking a claimed position against a finished search.
import { api, isBusy, watch } from "./api.js";
import { steps } from "./candidates.js";
import { $, badge, config, html, onSubmit, put } from "./dom.js";
import { placeName, position, tally, withKeys } from "./evidence.js";

const TONES = { supported: "", contradicted: "error", best_fit: "warning", undecided: "warning" };

export class Claims {
  #search;

  constructor(photos, map, onPlace) {
    Object.assign(this, { map, onPlace });
    const form = $("#claim-form");
    const checkAt = (point, source) => {
      form.position.value = position(point);
      return this.#check(source);
    };
    onSubmit(form, () => this.#check("typed"));
    $("#pick-claim").addEventListener("click", ({ target }) =>
      map.pickPoint(target, ({ lat, lng }) => checkAt({ lat, lon: lng }, "clicked")));
    put($("#gps-tags"), photos.filter((photo) => photo.gps_tag).map((photo) =>
      html("p", { class: "notice warning row" },
        html("span", { class: "grow small" }, badge("Untrusted", "error"),
          ` ${photo.name} has a GPS tag, which anyone can edit: ${position(photo.gps_tag)}`),
        html("button", { type: "button", onclick: () => checkAt(photo.gps_tag, "gps_tag") }, "Check the tag"),
      )));
  }

  show(search) {
    this.#search = search;
    this.#draw();
    search.claims.filter(isBusy).forEach((claim) => this.#follow(search, claim));
  }

  async #check(source) {
    const search = this.#search;
    const claim = await api("POST", `searches/${search.id}/claims/`, { ...Object.fromEntries(new FormData($("#claim-form"))), source });
    search.claims.unshift(claim);
    this.#follow(search, claim);
  }

  #follow(search, claim) {
    return watch(`claims/${claim.id}/`, (news) => {
      Object.assign(claim, news);
      this.#draw();
      return search === this.#search;
    });
  }

  async #remove(claim) {
    await api("DELETE", `claims/${claim.id}/`);
    this.#search.claims = this.#search.claims.filter((other) => other !== claim);
    this.#draw();
  }

  #draw() {
    this.map.showClaims(this.#search.claims);
    put($("#claim-list"), this.#search.claims.map((claim) => html("li", {},
      isBusy(claim) ? steps(claim, ["queued", "ranking"]) : this.#result(claim),
      html("p", { class: "small muted" }, `Within ${claim.radius_m} m of ${position(claim)}, ${claim.source_text}. `,
        config.isOwner && !isBusy(claim) && html("button", { class: "link", onclick: () => this.#remove(claim) }, "Remove")),
    )));
  }

  #result(claim) {
    if (claim.error) return html("p", { class: "notice error" }, claim.error);
    const side = (heading, place) => place && html("button", { onclick: () => this.onPlace(withKeys(place)) },
      html("span", { class: "small muted" }, heading, !this.#search.release && `, in ${place.city}`),
      html("strong", {}, `${placeName(place)} · score ${place.score.toFixed(1)}`),
      tally(place));
    return [
      html("p", { class: `notice ${TONES[claim.outcome]}` }, claim.summary),
      html("div", { class: "rivals" }, side("Best near the claim", claim.near), side("Best elsewhere", claim.elsewhere)),
    ];
  }
}
