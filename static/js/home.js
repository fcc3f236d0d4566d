// The first page: starting a case, and the history of cases.
import { all, api, isBusy, Refusal } from "./api.js";
import { $, badge, html, onSubmit, percent, put, setUpTabs, when } from "./dom.js";
import { SketchEditor } from "./sketch.js";

let page = 1;
let latestListing = 0;

const where = () => ($("#city").value ? { city: $("#city").value } : { any_city: true });

async function upload(files) {
  const form = new FormData();
  Object.entries(where()).forEach((field) => form.append(...field));
  files.forEach((file) => form.append("photos", file));
  const line = html("li", { class: "notice" }, `Sending ${files.map((file) => file.name).join(", ")}…`);
  $("#uploads").append(line);
  try {
    const created = await api("POST", "cases/", form);
    line.remove();
    return created;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    put(line, error.message).classList.add("error");
  }
}

async function take([...files]) {
  if (!files.length) return;
  put($("#uploads"));
  const groups = $("#together").checked ? [files] : files.map((file) => [file]);
  for (const group of groups) {
    const created = await upload(group);
    if (created && groups.length === 1) return location.assign(created.url);
    showCases();
  }
}

function setUpStart() {
  const openTab = setUpTabs($("#ways"));
  openTab("by-photo");
  for (const choice of $("#city").options) choice.selected ||= choice.value === localStorage.city;
  $("#city").addEventListener("change", ({ target }) => (localStorage.city = target.value));
  $("#files").addEventListener("change", ({ target }) => (take(target.files), (target.value = "")));
  for (const name of ["drop", "paste"]) {
    addEventListener(name, (event) => {
      const { files } = event.dataTransfer ?? event.clipboardData;
      if (!files.length) return;
      event.preventDefault();
      openTab("by-photo");
      take(files);
    });
  }
  addEventListener("dragover", (event) => event.preventDefault());
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, () => $("#drop").classList.toggle("over", name === "dragover"));
  }

  const editor = new SketchEditor();
  onSubmit($("#by-witness"), async () => {
    const created = await api("POST", "cases/", { ...where(), ...(await editor.value()) });
    location.assign(created.url);
  });
}

function outcome({ searches: [latest], best }) {
  if (isBusy(latest)) return badge("Searching…");
  if (latest.stage === "failed") return badge("Failed", "error");
  if (!best?.reliable) return badge("No reliable match", "warning");
  return badge(`${percent(best.probability)} ${best.street}`, "success");
}

function face(found, ...lines) {
  const [photo] = found.photos;
  return [
    photo ? html("img", { class: "cover", src: photo.urls.thumbnail, alt: "", loading: "lazy" })
      : html("span", { class: "cover" }, "A witness's words"),
    html("span", { class: "caption" }, html("strong", {}, found.title), lines),
  ];
}

function caseTile(found) {
  const isMine = found.owner === $(".masthead .account").textContent;
  const city = found.city ?? (found.best?.reliable ? `Found in ${found.best.city}` : "City not known");
  const details = html("span", { class: "small muted" }, `${city} · ${when(found.created_at)}`);
  const badges = html("span", { class: "row" },
    outcome(found),
    found.simulated_at && badge("Simulated"),
    found.photos.length > 1 && badge(`${found.photos.length} photos`),
    isMine ? found.shared_with.length > 0 && badge("Shared") : badge(`From ${found.owner}`),
  );
  return html("li", {}, html("a", { class: "tile", href: found.url }, face(found, details, badges)));
}

function exampleTile(example) {
  const open = async () => location.assign((await api("POST", `examples/${example.id}/open/`)).url);
  const details = html("span", { class: "small muted" }, `Drawn from the map of ${example.city}`);
  return html("li", {}, html("button", { class: "tile", onclick: open }, face(example, details)));
}

async function showCases(shown = "") {
  const listing = ++latestListing;
  const words = $("#filter").value;
  const { results, next, previous } = await api("GET", `cases/?${new URLSearchParams({ page, q: words })}`);
  if (listing !== latestListing) return;
  const content = JSON.stringify(results);
  if (content !== shown) put($("#cases"), results.map(caseTile));
  const nothing = words ? "No case has that in its title." : "Your cases will be kept here. Only you see them, unless you share one.";
  put($("#no-cases"), nothing).hidden = results.length > 0;
  $("#older").hidden = !next;
  $("#newer").hidden = !previous;
  if (results.some((found) => isBusy(found.searches[0]))) {
    setTimeout(() => listing === latestListing && showCases(content), 1500);
  }
}

if ($("#ways")) setUpStart();
$("#filter").addEventListener("input", () => ((page = 1), showCases()));
$("#older").addEventListener("click", () => ((page += 1), showCases()));
$("#newer").addEventListener("click", () => ((page -= 1), showCases()));
addEventListener("pageshow", () => showCases());
const examples = await all("examples/");
put($("#examples"), examples.map(exampleTile));
$("#examples-section").hidden = !examples.length;
