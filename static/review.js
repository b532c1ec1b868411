// A task's diff: pieces that load when they come near, comments on lines, and keys. Needs fleet.js.
"use strict";

const LONGEST_QUOTE = 200;
const canComment = byId("new-comment") !== null;

// Pieces

const nearby = new IntersectionObserver(
  (entries) => entries.filter((each) => each.isIntersecting).forEach(({ target }) => htmx.trigger(target, "near")),
  { rootMargin: "2000px" },
);

on("DOMContentLoaded", () => {
  for (const piece of all(".piece")) piece.style.setProperty("--rows", piece.dataset.rows);
  setTimeout(() => all(".piece").forEach((piece) => nearby.observe(piece))); // once htmx knows them
  placeComments();
});

// Comments

const nameOf = (line) => line.closest(".file").dataset.name;
const isRemoved = (line) => line.matches(".del");
const numberOf = (line) => line.children[isRemoved(line) ? 0 : 1].textContent;
const quoteOf = (line) => [...line.lastChild.textContent.trim()].slice(0, LONGEST_QUOTE).join("");
const unsaved = () => all(".writing textarea").find((box) => box.value.trim());

function lineOf({ dataset }) {
  const file = all(".file").find((each) => each.dataset.name === dataset.name);
  const lines = file ? all("removed" in dataset ? ".del" : ".add, .same", file) : [];
  return lines.find((line) => numberOf(line) === dataset.line && quoteOf(line) === dataset.quote);
}

function placeComments() {
  if (!canComment) return;
  const comments = all("#comments .comment");
  for (const copy of all(".file .comment")) copy.remove();
  for (const comment of comments.toReversed()) {
    const copy = comment.cloneNode(true);
    lineOf(comment)?.after(copy);
    if (copy.isConnected) htmx.process(copy);
  }
  byId("count").textContent = comments.length ? ` (${comments.length})` : "";
  const accept = document.querySelector(".verdict form button");
  if (accept) accept.dataset.confirm = comments.length ? "Accept it, and not send your comments?" : "";
}

function comment(line) {
  if (!canComment) return;
  for (const box of all(".writing")) {
    if (!box.querySelector("textarea").value) box.remove();
  }
  if (!line.box?.isConnected) {
    line.box = byId("new-comment").content.firstElementChild.cloneNode(true);
    line.box.line = line;
    const { elements } = line.box.querySelector("form");
    elements.form_key.value = crypto.getRandomValues(new Uint32Array(4)).join("");
    elements.name.value = decodeURIComponent(nameOf(line));
    elements.line.value = numberOf(line);
    elements.is_removed.value = isRemoved(line);
    elements.quote.value = quoteOf(line);
    line.after(line.box);
    htmx.process(line.box);
  }
  line.box.querySelector("textarea").focus();
  line.box.scrollIntoView({ block: "nearest" });
}

function stopWriting(box) {
  box.remove();
  goTo(box.line);
}

on("click", ({ target, pointerType }) => {
  if (target.matches(".writing .cancel")) return stopWriting(target.closest(".writing"));
  if (target.closest("#to-return")) return setTimeout(() => byId("return").querySelector("textarea").focus());
  const line = target.closest(".line");
  if (!line || !getSelection().isCollapsed) return;
  goTo(line);
  if (target.matches("i") || pointerType === "touch") comment(line);
});

// These forms leave the page as it is, with its place and the pieces that it has loaded.
on("htmx:beforeOnLoad", (event) => {
  const { xhr, elt } = event.detail;
  if (!elt.closest(".writing, .comment") || !xhr.getResponseHeader("HX-Redirect")) return;
  event.preventDefault();
  if (elt.closest(".writing")) stopWriting(elt.closest(".writing"));
  htmx.trigger("#comments", "refresh");
});

on("htmx:afterSettle", ({ detail: { target } }) => {
  if (target.matches("#comments, .piece")) placeComments();
});

// A comment that is still being written would be lost.
on("htmx:confirm", (event) => {
  if (!event.target.matches(".verdict form, #return > form") || !unsaved()) return;
  event.preventDefault();
  unsaved().setCustomValidity("Save this comment first, or cancel it.");
  unsaved().reportValidity();
  unsaved().setCustomValidity("");
});

// Keys

function goTo(place, block = "nearest") {
  if (!place) return;
  if (place.matches(".line")) place.tabIndex = -1;
  place.focus({ preventScroll: true });
  (block === "start" ? place.parentElement : place).scrollIntoView({ block });
}

// From the focus, or from the top of the screen if that has been scrolled away from it.
function neighbour(selector, step) {
  const places = all(selector);
  const here = document.activeElement;
  const { top, bottom } = here.getBoundingClientRect();
  if (!here.closest(".file, .finished") || bottom < 0 || top > innerHeight) {
    return places.find((place) => place.getBoundingClientRect().top >= 0);
  }
  const side = step > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  return places.filter((place) => here.compareDocumentPosition(place) & side).at(step > 0 ? 0 : -1);
}

function step(by) {
  const place = neighbour(".file[open] :is(.line, .piece), .finished .lead", by);
  if (place?.matches(".piece")) htmx.trigger(place, "near");
  else goTo(place);
}

function commentHere() {
  const line = document.activeElement.closest(".line") ?? neighbour(".file[open] :is(.add, .del)", 1);
  if (line) comment(line);
}

const press = (selector) => document.querySelector(selector)?.click();

const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  n: () => goTo(neighbour(".file > summary", 1), "start"),
  p: () => goTo(neighbour(".file > summary", -1), "start"),
  c: commentHere,
  v: () => press(document.querySelector(".views [aria-current] + a") ? ".views [aria-current] + a" : ".views a"),
  s: () => press("#to-return"),
  a: () => press(".verdict form button"),
  "]": () => press("#next"),
  u: () => press("#to-list"),
};

function keyInText(event) {
  const { key, target, ctrlKey, metaKey } = event;
  if (key === "Enter" && (ctrlKey || metaKey)) target.form.requestSubmit();
  if (key !== "Escape" || event.isComposing) return;
  const box = target.closest(".writing");
  if (!box) target.blur();
  else if (target.value) goTo(box.line);
  else stopWriting(box);
}

on("keydown", (event) => {
  const { key, target } = event;
  if (target.matches("textarea")) return keyInText(event);
  const isChord = event.ctrlKey || event.metaKey || event.altKey;
  const isHeld = event.repeat && !"jknp".includes(key); // which would accept one task after another
  if (target.matches("input, select") || isChord || isHeld || !Object.hasOwn(KEYS, key)) return;
  event.preventDefault();
  KEYS[key]();
});
