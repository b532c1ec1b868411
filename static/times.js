// Times that stay current, and exact ones in the viewer's zone, which only the browser knows. Needs fleet.js.
"use strict";

const UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
];

function age(moment) {
  const seconds = Math.max(0, (Date.now() - Date.parse(moment)) / 1000);
  const [size, unit] = UNITS.find(([size]) => seconds >= size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit} ago`;
}

setInterval(() => {
  for (const time of all("time:not([data-to])")) {
    time.firstChild.nodeValue = age(time.dateTime);
  }
}, 5000);

const RELATIVE = "time[title], .length";
const IN_UTC = /(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d) UTC/;
const MINUTE = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" };
const SECOND = { ...MINUTE, year: "numeric", second: "2-digit" };
const STYLES = { minute: MINUTE, millisecond: { ...SECOND, fractionalSecondDigits: 3 } };

const inOwnZone = (moment, style) => new Date(moment).toLocaleString(undefined, style);

function localiseTitle(time) {
  time.title = time.title.replace(IN_UTC, (_, day, clock) => inOwnZone(`${day}T${clock}Z`, SECOND));
}

on("pointerover", ({ target }) => {
  if (target.matches(RELATIVE)) localiseTitle(target);
});

// A phone has no hover, so a tap spells it out.
on("click", ({ target }) => {
  if (!target.matches(RELATIVE) || target.closest("a, summary")) return;
  localiseTitle(target);
  target.classList.toggle("spelled-out");
});

function localise() {
  for (const time of all("time[data-to]")) {
    const text = inOwnZone(time.dateTime, STYLES[time.dataset.to]);
    if (time.textContent !== text) time.textContent = text; // or a selection would be lost
  }
  // A filter's "yesterday" and its dates are read in this zone.
  for (const field of all("input[type=hidden][name=tz]")) {
    field.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
  }
}

on("htmx:load", localise);
localise();
