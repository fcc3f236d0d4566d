// How a search stands: its stage while it runs, then its list of candidates.
import { isBusy } from "./api.js";
import { $, $$, ARROWS, badge, capital, html, percent, put } from "./dom.js";
import { placeName, verdictBadge } from "./evidence.js";

const STAGES = ["queued", "detecting", "ranking"];

export function steps({ stage }, stages = STAGES) {
  return html("ol", { class: "plain steps" }, stages.map((name, at) =>
    html("li", { class: at < stages.indexOf(stage) && "past", "aria-current": name === stage && "step" }, capital(name))));
}

export function showStatus(search) {
  const notice = (tone, lead, text) => html("p", { class: `notice ${tone}` }, html("strong", {}, lead), " ", text);
  const advice = search.sketch ? "More objects or a search area" : "A search area, a heading or corrections";
  put($("#status"),
    isBusy(search) ? steps(search, search.sketch ? ["queued", "ranking"] : STAGES)
      : search.stage === "failed" ? notice("error", "The search failed.", search.error)
      : !search.candidates.length ? notice("warning", "No place fits.", "Widen the search, or check the objects.")
      : !search.reliable && notice("warning", "No reliable match.", `These are leads, not answers. ${advice} may help.`),
    !search.within && search.cities.some((city) => city.passed_over) && notice("warning", "Some cities gave no places.", "“Which city” says why."),
  );
}

export function showCandidates(candidates, chosenId, onPick, withCities = false) {
  const hadFocus = $("#candidates").contains(document.activeElement);
  put($("#candidates"), candidates.map((candidate) => html("li", { class: candidate.verdict?.decision },
    html("button", { "data-key": candidate.id, "aria-current": String(candidate.id === chosenId), onclick: () => onPick(candidate) },
      html("span", { class: "number" }, candidate.rank),
      html("span", { class: "grow" },
        html("strong", {}, placeName(candidate)), " ",
        html("span", { class: "muted small" }, candidate.street && candidate.neighbourhood)),
      withCities && badge(candidate.city),
      verdictBadge(candidate.verdict),
      html("span", { class: "meter", style: `--share: ${100 * candidate.probability}%` }),
      html("span", { class: "chance", title: candidate.chance }, percent(candidate.probability)),
    ))));
  if (hadFocus) $("#candidates [aria-current=true]")?.focus();
}

$("#candidates").addEventListener("keydown", (event) => {
  const buttons = $$("#candidates button");
  const next = buttons[buttons.indexOf(event.target) + (ARROWS[event.key]?.[1] || NaN)];
  if (!next) return;
  event.preventDefault();
  next.focus();
  next.click();
});
