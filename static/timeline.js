// The timeline by keyboard: each row is one stop for Tab, and the arrows move along it. Needs fleet.js.
"use strict";

const MARK = ".lane svg a";
const readout = byId("readout");

const marksBeside = (mark) => all("a", mark.closest("svg"));

function makeTabStop(mark) {
  for (const other of marksBeside(mark)) {
    other.tabIndex = other === mark ? 0 : -1;
  }
}

function prepareRows() {
  for (const row of all(".lane svg:has(a)")) {
    makeTabStop(row.querySelector("a:focus") ?? row.querySelector("a"));
  }
}

on("keydown", (event) => {
  const mark = event.target.closest(MARK);
  if (!mark || event.altKey || event.metaKey) return;

  const marks = marksBeside(mark);
  const place = marks.indexOf(mark);
  const wanted = { ArrowLeft: place - 1, ArrowRight: place + 1, Home: 0, End: marks.length - 1 };
  const next = marks[wanted[event.key]];
  if (!next) return;
  event.preventDefault();
  next.focus();
});

// A pointer gets a mark's title. The keyboard gets this.
on("focusin", ({ target }) => {
  if (!readout) return;
  const mark = target.closest(MARK);
  readout.hidden = !mark;
  if (!mark) return;
  makeTabStop(mark);
  readout.textContent = mark.getAttribute("aria-label");
});

on("htmx:afterSettle", prepareRows);
prepareRows();
