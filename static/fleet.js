// Live updates that never get in the way, and alerts.
"use strict";

const byId = (id) => document.getElementById(id);
const on = (name, handle) => document.addEventListener(name, handle);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// The state of the connection

const failingPolls = new Set();

on("htmx:afterRequest", ({ detail: { xhr, elt } }) => {
  const answered = xhr.status !== 0;
  if (answered) byId("signed-out").hidden = xhr.status !== 401;
  if (elt.matches("form")) return; // a form shows its own failure

  if (answered && xhr.status < 500) {
    failingPolls.delete(elt);
  } else {
    failingPolls.add(elt);
  }
  byId("offline").hidden = failingPolls.size === 0;
});

// Live regions

const FOCUSABLE = "a, button, summary, [tabindex]";
const DIFFERS_EVERY_TIME = /name="(csrfmiddlewaretoken|form_key)" value="\w+"|>\d+ \w+ ago</g;
const TIME_TO_READ = 8000;

let pressing = false;

function endPress() {
  setTimeout(() => (pressing = false)); // after the click that follows
}

on("pointerdown", () => (pressing = true));
on("pointerup", endPress);
on("pointercancel", endPress);

function isEdited(field) {
  if (field.type === "checkbox") return field.checked !== field.defaultChecked;
  if (field.options) return field.selectedIndex !== defaultIndex(field);
  return field.value !== field.defaultValue;
}

function defaultIndex(select) {
  const marked = [...select.options].findIndex((option) => option.defaultSelected);
  return Math.max(marked, 0);
}

// A refused form comes back with the typed text as its default.
function holdsTyping(field) {
  if (field.type === "hidden") return false;
  const hasText = !field.options && field.type !== "checkbox" && field.value !== "";
  return isEdited(field) || (hasText && field.closest(".refused") !== null);
}

function inUse(region) {
  const selection = getSelection();
  const selected = !selection.isCollapsed && selection.containsNode(region, true);
  const submitting = region.querySelector("form.htmx-request") !== null;
  const fields = all("input, textarea, select", region);
  const typing = fields.includes(document.activeElement) || fields.some(holdsTyping);
  return pressing || selected || submitting || typing;
}

// Focus returns only to the very same control, and never to one that now acts on another screen.
function identity(control) {
  const { tagName, id, href, value, form } = control;
  return [tagName, id, href, value, form?.dataset.form, form?.elements.screen?.value].join();
}

function rememberPlace(region) {
  const focused = document.activeElement;
  return {
    focus: region.contains(focused) ? identity(focused) : null,
    scrolls: all("pre[id]", region).map((screen) => [screen.id, screen.scrollLeft]),
    refusals: all("form .refusal", region).map((notice) => [notice.closest("form").dataset.form, notice]),
  };
}

function restorePlace(region, { focus, scrolls, refusals }) {
  for (const [id, left] of scrolls) {
    byId(id)?.scrollTo({ left });
  }
  for (const [name, notice] of refusals) {
    const form = region.querySelector(`[data-form="${name}"]`);
    (form ?? byId("messages")).append(notice);
  }
  const control = all(FOCUSABLE, region).find((each) => identity(each) === focus);
  control?.focus({ preventScroll: true });
}

// What they were refused for may be over. But that very change may be why, so they stay to be read.
function retireRefusals(region) {
  for (const notice of all("form .refusal", region)) setTimeout(() => notice.remove(), TIME_TO_READ);
}

on("htmx:beforeSwap", ({ detail }) => {
  const region = detail.target;
  if (!region.classList.contains("live") || !detail.shouldSwap) return;

  const content = detail.serverResponse.replace(DIFFERS_EVERY_TIME, "");
  if (region.shown && content !== region.shown) retireRefusals(region);
  region.isBehind = content !== region.shown && inUse(region);
  if (content === region.shown || region.isBehind) {
    detail.shouldSwap = false;
    return;
  }
  region.shown = content;
  region.place = rememberPlace(region);
});

on("htmx:afterSwap", ({ detail: { target } }) => {
  if (target.place) restorePlace(target, target.place);
});

// The count in the tab, and notifications

const plainTitle = document.title;

function showCount(pulse) {
  const count = Number(pulse.querySelector(".count").dataset.count);
  document.title = count ? `(${count}) ${plainTitle}` : plainTitle;
}

function notifyOfNewAlerts(pulse) {
  const alerts = all("data", pulse);
  const lastSeen = localStorage.getItem("alert"); // shared by all tabs, so each alert shows once
  localStorage.setItem("alert", alerts[0]?.value ?? 0);
  if (lastSeen === null || window.Notification?.permission !== "granted") return;

  const unseen = alerts.filter((alert) => Number(alert.value) > Number(lastSeen));
  for (const { value, dataset } of unseen) {
    const shown = new Notification("Fleet Handoffs", { body: dataset.text, tag: `fleet-${value}` });
    shown.onclick = () => open(dataset.path);
  }
}

on("htmx:afterSwap", ({ detail: { target } }) => {
  if (target.id !== "pulse") return;
  showCount(target);
  notifyOfNewAlerts(target);
});

const notifyButton = byId("notify");
if (notifyButton && window.Notification?.permission === "default") {
  notifyButton.hidden = false;
  notifyButton.onclick = async () => {
    await Notification.requestPermission();
    notifyButton.hidden = true;
  };
}
