// Calls to the API. A refusal that nobody catches is shown to the user.
import { $, clamp } from "./dom.js";

export class Refusal extends Error {}
class NoAnswer extends Refusal {}

function sentences(detail, field = "") {
  if (typeof detail === "string") return [field ? `${field}: ${detail}` : detail];
  const isGeneral = (key) => /^(detail|non_field_errors|\d+)$/.test(key);
  return Object.entries(detail).flatMap(([key, value]) =>
    sentences(value, isGeneral(key) ? field : key.replaceAll("_", " ")),
  );
}

export async function api(method, path, body) {
  const headers = { "X-CSRFToken": $("meta[name=csrf-token]").content };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  if (method !== "GET") $("#toast").hidden = true;
  const response = await fetch(`/api/${path}`, { method, headers, body }).catch(() => {
    throw new NoAnswer("The server does not answer. Check the connection and try again.");
  });
  if (response.status === 401) throw new Refusal("You are signed out. Reload the page to sign in.");
  if (response.status === 204) return null;
  const answer = await response.json().catch(() => `The server answered ${response.status}.`);
  const Failure = response.status === 503 ? NoAnswer : Refusal;
  if (!response.ok) throw new Failure(sentences(answer).join(" "));
  return answer;
}

/** Every row of a paged list. */
export async function all(path) {
  const rows = [];
  for (let page = 1; ; page += 1) {
    const { results, next } = await api("GET", `${path}${path.includes("?") ? "&" : "?"}page=${page}`);
    rows.push(...results);
    if (!next) return rows;
  }
}

export const isBusy = (job) => !["done", "failed"].includes(job.stage);

/** Shows a search or a claim at each stage until it ends, or until `show` returns false. */
export async function watch(path, show) {
  for (const started = Date.now(); ; ) {
    const job = await api("GET", path).catch((error) => {
      if (!(error instanceof NoAnswer)) throw error; // the job outlives a restart of the server or the database
    });
    if (job && ((await show(job)) === false || !isBusy(job))) return;
    // A result is late by a twentieth of its wait at most, and a long wait costs the server little.
    await new Promise((resume) => setTimeout(resume, clamp((Date.now() - started) / 20, 150, 2000)));
  }
}

window.addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  Object.assign($("#toast"), { textContent: event.reason.message, hidden: false });
});
$("#toast").addEventListener("click", ({ target }) => (target.hidden = true));
