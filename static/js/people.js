// The admin's page of accounts.
import { all, api } from "./api.js";
import { $, html, onSubmit, put, when } from "./dom.js";

async function showLink(person) {
  const { link } = await api("POST", `people/${person.id}/password-link/`);
  const advice = `Send this to ${person.username}, who chooses a password at it. It works once, for a day.`;
  put($("#link"), advice, html("br"), html("code", {}, link)).hidden = false;
}

async function change(person, fields) {
  await api("PATCH", `people/${person.id}/`, fields).finally(showPeople);
}

function row(person) {
  const isMe = String(person.id) === $("#people").dataset.me;
  const role = $("#invite select").cloneNode(true);
  Object.assign(role, { value: person.role, disabled: isMe, ariaLabel: `Role of ${person.username}` });
  role.addEventListener("change", () => change(person, { role: role.value }));
  const toggle = () => change(person, { is_active: !person.is_active });
  const access = html("div", { class: "row" },
    person.is_active && html("button", { onclick: () => showLink(person) }, "Password link"),
    html("button", { class: "danger", onclick: toggle }, person.is_active ? "Suspend" : "Restore"),
  );
  const cells = [person.username, role, person.last_login ? when(person.last_login) : "Never signed in", isMe ? "You" : access];
  return html("tr", {}, cells.map((cell) => html("td", {}, cell)));
}

async function showPeople() {
  put($("#people"), (await all("people/")).map(row));
}

onSubmit($("#invite"), async (fields) => {
  await showLink(await api("POST", "people/", fields));
  $("#invite").reset();
  await showPeople();
});
showPeople();
