// The evidence for one place, in words.
import { api } from "./api.js";
import { $, badge, capital, config, html, put, when } from "./dom.js";

const STATUSES = { agrees: "Agrees", partly: "Partly", disagrees: "Disagrees", hidden: "Hidden", unmapped: "Unmapped" };

export const placeName = (place) => place.street || place.neighbourhood || position(place);
export const position = ({ lat, lon }) => `${lat.toFixed(6)}, ${lon.toFixed(6)}`;
export const releaseOf = (place, search) => search.release ?? search.cities.find(({ release }) => release.id === place.release).release;
const findingsOf = (place) => place.evidence.flatMap((view) => view.findings);

/** Gives each finding the key that ties its drawings together, and a title. */
export function withKeys(place) {
  findingsOf(place).forEach((finding, at) => {
    finding.key = finding.item_id == null ? `finding-${at}` : `item-${finding.item_id}`;
    const distance = finding.distance_m == null ? "" : `, ${Math.round(finding.distance_m)} m`;
    finding.title = capital(finding.label) + distance;
  });
  return place;
}

export function tally(place) {
  const findings = findingsOf(place);
  const counts = Object.keys(STATUSES)
    .map((status) => [status, findings.filter((finding) => finding.status === status).length])
    .filter(([, count]) => count);
  return [
    html("span", { class: "tally" }, counts.map(([status, count]) => html("span", { class: status, style: `flex: ${count}` }))),
    html("span", { class: "row legend small" }, counts.map(([status, count]) =>
      html("span", { class: `dot ${status}` }, `${STATUSES[status]} ${count}`))),
  ];
}

function findingList(findings) {
  // What speaks against a place comes first, or it would be lost below a long list.
  const order = ({ status }) => (status === "disagrees" ? -1 : Object.keys(STATUSES).indexOf(status));
  const sorted = findings.toSorted((a, b) => order(a) - order(b) || (a.distance_m ?? 999) - (b.distance_m ?? 999));
  return html("ul", { class: "plain findings" }, sorted.map((finding) =>
    html("li", { class: finding.status, "data-key": finding.key, tabindex: 0 },
      html("strong", {}, finding.title),
      html("span", { class: "dot" }, STATUSES[finding.status]),
      html("span", { class: "muted" }, finding.note),
    )));
}

function verdictForm({ id, verdict }, onVerdict) {
  if (!config.isOwner) return verdict && html("p", {}, verdictBadge(verdict), " ", verdict.note);
  const note = html("input", { placeholder: "A note", "aria-label": "Note", maxlength: 2000, value: verdict?.note });
  const send = async (decision) => {
    await api(decision ? "PUT" : "DELETE", `candidates/${id}/verdict/`, decision && { decision, note: note.value });
    await onVerdict();
  };
  const button = (decision, text) =>
    html("button", { "aria-pressed": String(verdict?.decision === decision), onclick: () => send(decision) }, text);
  return html("div", { class: "row verdict" }, note, button("confirmed", "Confirm"), button("rejected", "Reject"),
    verdict && html("button", { class: "link", onclick: () => send() }, "Withdraw"));
}

export const verdictBadge = (verdict) =>
  verdict && badge(capital(verdict.decision), verdict.decision === "confirmed" ? "success" : "error");

export function showEvidence(place, search, viewIndex, onVerdict) {
  if (!place) {
    return put($("#evidence"), html("p", { class: "empty" }, "Once there are candidates, pick one to see why it fits."));
  }
  const release = releaseOf(place, search);
  const links = Object.entries(place.links ?? {}).map(([name, href]) =>
    [" ", html("a", { href, target: "_blank", rel: "noreferrer" }, name), " "]);
  put($("#evidence"),
    html("div", { class: "row place-head" },
      html("div", { class: "grow" },
        html("h2", {}, place.rank && `${place.rank}. `, placeName(place), place.street && place.neighbourhood && `, ${place.neighbourhood}`, !search.release && `, ${place.city}`),
        html("p", {}, place.chance ?? "From a claim check", "."),
      ),
      html("div", { class: "small muted" },
        html("p", {}, `${position(place)} · facing ${Math.round(place.heading_deg) % 360}°`),
        html("p", { class: "row" }, links),
      ),
    ),
    place.id && verdictForm(place, onVerdict),
    html("p", {}, tally(place)),
    findingList(place.evidence[viewIndex].findings),
    search.corrections_made.length > 0 && html("p", { class: "small muted" }, `Corrections: ${search.corrections_made.join("; ")}.`),
    html("p", { class: "small muted" },
      `Map release ${release.number}, of ${when(release.created_at)}${release.is_active ? "" : " (not the current one)"}. `,
      release.attribution && `${release.attribution}. `,
      `Models: ${search.model_versions.join(", ")}.`),
  );
}
