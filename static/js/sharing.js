// The owner's dialog: renaming, sharing and deleting a case.
import { api } from "./api.js";
import { $, html, onSubmit, put } from "./dom.js";

export function setUpSharing(theCase) {
  const path = `cases/${theCase.id}/`;

  function show({ title, shared_with }) {
    theCase.shared_with = shared_with;
    put($("#title"), title);
    const without = (name) => change({ shared_with: shared_with.filter((other) => other !== name) });
    const rows = shared_with.map((name) => html("li", { class: "row" },
      html("span", { class: "grow" }, name),
      html("button", { class: "link", onclick: () => without(name) }, "Stop sharing")));
    put($("#shares"), rows.length ? rows : html("li", { class: "muted" }, "Nobody"));
  }

  // The dialog covers the page's own notice of a refusal.
  const change = (fields, onDone) => api("PATCH", path, fields).then(
    (changed) => (show(changed), onDone?.(), ($("#settings-error").hidden = true)),
    (error) => (put($("#settings-error"), error.message).hidden = false),
  );

  show(theCase);
  $("#open-settings").addEventListener("click", () => $("#settings").showModal());
  onSubmit($("#rename"), change);
  onSubmit($("#share"), ({ username }) => change({ shared_with: [...theCase.shared_with, username.trim()] }, () => $("#share").reset()));
  $("#delete").addEventListener("click", async () => {
    if (!confirm("Delete this case, its photos and all its results? This cannot be undone.")) return;
    await api("DELETE", path);
    location.assign("/");
  });
}
