// The browser's half of fleet/web/base_form.py: errors in place, and no typed text lost. Needs fleet.js.
"use strict";

const REFUSED = 422;
const NO_ANSWER = "The server did not answer. Submit again: the form acts only once.";
const SIGNED_OUT = "You are signed out. Sign in in another tab, then submit again.";

const isForm = (element) => element.matches("[data-form]");

// By the second half of a double click, another button may lie under the pointer.
on("click", (event) => {
  if (event.detail > 1 && event.target.closest("[data-form] button")) event.preventDefault();
});

on("click", (event) => {
  const question = event.target.closest("[data-confirm]")?.dataset.confirm;
  if (question && !event.defaultPrevented && !confirm(question)) event.preventDefault();
});

// A sign-in in another tab replaces the CSRF token.
on("htmx:configRequest", ({ detail }) => {
  const cookie = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/);
  if (cookie && detail.verb === "post") detail.parameters.csrfmiddlewaretoken = cookie[1];
});

// Errors

const parse = (xhr) => new DOMParser().parseFromString(xhr.responseText, "text/html");

function isRefusedForm(xhr) {
  return xhr.status === REFUSED && parse(xhr).querySelector("[data-form]") !== null;
}

function failureOf(xhr) {
  if (xhr.status === 401) return SIGNED_OUT;
  return parse(xhr).getElementById("problem")?.textContent ?? NO_ANSWER;
}

function showFailure(form, text) {
  const notice = document.createElement("p");
  notice.className = "notice bad refusal";
  notice.role = "alert";
  notice.textContent = text;
  form.append(notice);
}

// htmx swaps no error by itself.
on("htmx:beforeSwap", ({ detail }) => {
  if (isRefusedForm(detail.xhr)) detail.shouldSwap = true;
});

// What never reached the form, such as a lost connection, is shown at it all the same.
on("htmx:afterRequest", ({ detail: { xhr, requestConfig } }) => {
  const form = requestConfig.elt;
  if (!isForm(form) || !form.isConnected) return;
  for (const notice of all(".refusal", form)) notice.remove();
  if (xhr.status !== 200) showFailure(form, failureOf(xhr));
});

// The button that had the focus went with the old form.
on("htmx:load", ({ target }) => {
  if (!target.matches(".refused")) return;
  const field = target.querySelector("[aria-invalid]") ?? target.querySelector("textarea, [type=text]");
  field?.focus();
});

// When one form succeeds the page is loaded again, and the others get their text back.

const UNSENT = `unsent:${location.pathname}`;
const unsent = JSON.parse(sessionStorage.getItem(UNSENT)) ?? {};
sessionStorage.removeItem(UNSENT);

const slotOf = (field) => (field.type === "checkbox" ? "checked" : "value");

// Hidden fields go along, since they say which version of a file the text is to replace.
function keptFields(form) {
  const fields = all("input:not([type=password]), textarea, select", form);
  return fields.filter(({ name }) => !["csrfmiddlewaretoken", "form_key"].includes(name));
}

function rememberText(form) {
  const fields = keptFields(form);
  if (!fields.some(holdsTyping)) return;
  unsent[form.dataset.form] = {
    values: Object.fromEntries(fields.map((field) => [field.name, field[slotOf(field)]])),
    focus: fields.find((field) => field === document.activeElement)?.name,
  };
}

function rememberOthers(submitted) {
  const others = all("[data-form]").filter((form) => form !== submitted);
  others.forEach(rememberText);
}

function restoreText(form) {
  const kept = unsent[form.dataset.form];
  if (!kept) return;
  delete unsent[form.dataset.form];
  form.closest("details")?.setAttribute("open", "");
  for (const field of keptFields(form)) {
    if (field.name in kept.values) field[slotOf(field)] = kept.values[field.name];
    if (field.name === kept.focus) field.focus();
  }
}

function reloadsThisPage(xhr) {
  const next = xhr.getResponseHeader("HX-Redirect");
  return next !== null && new URL(next, location).pathname === location.pathname;
}

on("htmx:beforeOnLoad", ({ detail: { xhr, elt } }) => {
  if (xhr.getResponseHeader("HX-Retarget")) rememberOthers(elt); // a new secret's page is swapped in
  if (!reloadsThisPage(xhr)) return;

  // Typing may go on until the very last moment.
  addEventListener("pagehide", () => {
    rememberOthers(elt);
    sessionStorage.setItem(UNSENT, JSON.stringify(unsent));
  });
});

on("htmx:load", () => all("[data-form]").forEach(restoreText));
