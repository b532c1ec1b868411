// The browser keeps each section that the server has not saved yet. Needs fleet.js and forms.js.
"use strict";

const draft = byId("draft");
const draftKey = `draft-sections-${draft.dataset.keep}`;
const unsaved = JSON.parse(localStorage.getItem(draftKey)) ?? {};
let lastSent = {};

const textOf = (section) => section.querySelector("textarea");
const boxOf = (section) => section.querySelector("[name^=na]") ?? {};
const seenOf = (section) => section.querySelector("[name^=seen]");

function read(section) {
  return { text: textOf(section).value, notApplicable: boxOf(section).checked, seen: seenOf(section).value };
}

function write(section, { text, notApplicable, seen }) {
  textOf(section).value = text;
  boxOf(section).checked = notApplicable;
  seenOf(section).value = seen;
}

function store() {
  if (Object.keys(unsaved).length) {
    localStorage.setItem(draftKey, JSON.stringify(unsaved));
  } else {
    localStorage.removeItem(draftKey);
  }
}

const saveSoon = (section) => textOf(section).dispatchEvent(new Event("input", { bubbles: true }));

draft.addEventListener("input", ({ target }) => {
  const section = target.closest("fieldset");
  unsaved[section.name] = read(section);
  store();
  if (target.closest(".overtaken")) textOf(section).focus(); // the box goes with the next save
});

// "Put it into my field"
draft.addEventListener("click", ({ target }) => {
  const { text, notApplicable, version } = target.dataset;
  if (!version) return;
  const section = target.closest("fieldset");
  write(section, { text, notApplicable: Boolean(notApplicable), seen: version });
  textOf(section).focus();
  saveSoon(section);
});

function forgetWhatIsSaved() {
  for (const name of Object.keys(unsaved)) {
    const section = draft.elements[name];
    const nothingTypedSince = unsaved[name] === lastSent[name];
    if (nothingTypedSince && !section.querySelector(".overtaken")) {
      delete unsaved[name];
    } else {
      unsaved[name] = read(section); // it now starts from the version that was just saved
    }
  }
  store();
}

function sayNotSaved(reason) {
  const state = document.createElement("span");
  state.className = "state bad";
  state.textContent = "error";
  byId("draft-state").replaceChildren(state, ` Not saved. ${reason}`);
}

function goToFirstError() {
  const section = draft.querySelector("fieldset:has(.notice.bad)");
  if (!section) return;
  textOf(section).focus({ preventScroll: true });
  section.scrollIntoView({ block: "center" });
}

// Enter on a box would press Archive.
draft.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
});

// htmx adds the button that has the focus to every request, and so to a save. And a save can take
// the place of a press that waits in its queue.
let archivePressed = false;
draft.querySelector("[name=intent]").addEventListener("click", (event) => {
  archivePressed ||= event.detail < 2; // forms.js drops the second half of a double click
});
draft.addEventListener("htmx:configRequest", ({ detail: { parameters } }) => {
  if (archivePressed) parameters.intent = "archive";
  else delete parameters.intent;
  archivePressed = false;
});

draft.addEventListener("htmx:beforeSend", () => (lastSent = { ...unsaved }));
draft.addEventListener("htmx:afterRequest", ({ detail: { xhr, requestConfig } }) => {
  if (xhr.status === 200) {
    forgetWhatIsSaved();
    if (requestConfig.parameters.intent) goToFirstError();
  } else {
    sayNotSaved(failureOf(xhr));
  }
});

for (const [name, kept] of Object.entries(unsaved)) {
  write(draft.elements[name], kept);
  addEventListener("load", () => saveSoon(draft.elements[name]));
}
