// The browser keeps whatever of a draft the server has not saved yet. Needs fleet.js and forms.js.
"use strict";

const draft = byId("draft");
const draftKey = `draft-${draft.dataset.keep}`;
const draftFields = all("textarea, [type=checkbox]", draft);
let lastSent;

function draftNow() {
  return JSON.stringify(draftFields.map((field) => field[slotOf(field)]));
}

draft.addEventListener("input", () => localStorage.setItem(draftKey, draftNow()));
draft.addEventListener("htmx:beforeSend", () => (lastSent = draftNow()));
draft.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => {
  const nothingTypedSince = localStorage.getItem(draftKey) === lastSent;
  if (xhr.status === 200 && nothingTypedSince) localStorage.removeItem(draftKey);
});

const unsavedDraft = JSON.parse(localStorage.getItem(draftKey));
if (unsavedDraft) {
  draftFields.forEach((field, index) => (field[slotOf(field)] = unsavedDraft[index]));
  addEventListener("load", () => draft.dispatchEvent(new Event("input")));
}
