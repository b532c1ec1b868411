// Live updates that never get in the way, alerts, and drafts that outlast a lost connection.
"use strict";

const byId = (id) => document.getElementById(id);
const on = (name, handle) => document.addEventListener(name, handle);
const FOCUSABLE = "a, button, summary, [tabindex]";

// A sign-in in another tab replaces the CSRF token.
on("htmx:configRequest", ({ detail }) => {
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/);
  if (token && detail.verb === "post") detail.parameters.csrfmiddlewaretoken = token[1];
});

const failing = new Set();
on("htmx:afterRequest", ({ detail: { xhr, elt } }) => {
  failing[xhr.status === 0 || xhr.status >= 500 ? "add" : "delete"](elt);
  byId("offline").hidden = failing.size === 0;
  if (xhr.status) byId("signed-out").hidden = xhr.status !== 401;
});

let pressing = false;
on("pointerdown", () => (pressing = true));
for (const name of ["pointerup", "pointercancel"]) on(name, () => setTimeout(() => (pressing = false)));

function inUse(region) {
  const selection = getSelection();
  const typed = (field) => field.value !== field.defaultValue || field.checked !== field.defaultChecked;
  return (
    pressing ||
    (!selection.isCollapsed && selection.containsNode(region, true)) ||
    [...region.querySelectorAll("input, textarea")].some((f) => typed(f) || f === document.activeElement)
  );
}

// Focus returns only to the very same control, and never to one that now acts on another screen.
const identity = (el) => [el.tagName, el.id, el.href, el.form?.getAttribute("action"), el.form?.elements.screen?.value, el.value].join();

on("htmx:beforeSwap", ({ detail }) => {
  const region = detail.target;
  if (!region.classList.contains("live") || !detail.shouldSwap) return;
  const content = detail.serverResponse.replace(/name="csrfmiddlewaretoken" value="\w+"|>\d+ \w+ ago</g, "");
  if (content === region.shown || inUse(region)) {
    detail.shouldSwap = false;
    return;
  }
  region.shown = content;
  region.focused = region.contains(document.activeElement) && identity(document.activeElement);
  region.scrolled = [...region.querySelectorAll("pre[id]")].map((pre) => [pre.id, pre.scrollLeft]);
});

on("htmx:afterSwap", ({ detail: { target: region } }) => {
  if (region.id === "pulse") return pulse(region);
  for (const [id, left] of region.scrolled ?? []) byId(id)?.scrollTo({ left });
  const same = region.focused && [...region.querySelectorAll(FOCUSABLE)].find((el) => identity(el) === region.focused);
  if (same) same.focus({ preventScroll: true });
});

setInterval(() => {
  for (const time of document.querySelectorAll("time")) {
    const seconds = Math.max(0, (Date.now() - Date.parse(time.dateTime)) / 1000);
    const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([s]) => seconds >= s) ?? [1, "s"];
    time.firstChild.nodeValue = `${Math.floor(seconds / size)} ${unit} ago`;
  }
}, 5000);

const title = document.title;
function pulse(region) {
  const count = Number(region.querySelector(".count").dataset.count);
  document.title = count ? `(${count}) ${title}` : title;
  const alerts = [...region.querySelectorAll("data")];
  const seen = localStorage.getItem("alert"); // shared by all tabs, so each alert shows once
  localStorage.setItem("alert", alerts[0]?.value ?? 0);
  if (seen === null || window.Notification?.permission !== "granted") return;
  for (const { value, dataset } of alerts.filter((alert) => Number(alert.value) > Number(seen))) {
    const shown = new Notification("Fleet Handoffs", { body: dataset.text, tag: `fleet-${value}` });
    shown.onclick = () => open(dataset.path);
  }
}

if (byId("notify") && window.Notification?.permission === "default") {
  byId("notify").hidden = false;
  byId("notify").onclick = () => Notification.requestPermission().then(() => (byId("notify").hidden = true));
}

// The browser keeps whatever the server has not saved yet.
const draft = byId("draft");
if (draft) {
  const key = `draft-${draft.dataset.keep}`;
  const fields = [...draft.querySelectorAll("textarea, [type=checkbox]")];
  const slot = (field) => (field.type === "checkbox" ? "checked" : "value");
  const now = () => JSON.stringify(fields.map((field) => field[slot(field)]));
  let sent;
  draft.addEventListener("input", () => localStorage.setItem(key, now()));
  draft.addEventListener("htmx:beforeSend", () => (sent = now()));
  draft.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.xhr.status === 200 && localStorage.getItem(key) === sent) localStorage.removeItem(key);
  });
  const unsaved = JSON.parse(localStorage.getItem(key));
  if (unsaved) {
    fields.forEach((field, index) => (field[slot(field)] = unsaved[index]));
    addEventListener("load", () => draft.dispatchEvent(new Event("input")));
  }
}
