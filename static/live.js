// Refreshes each region when a change that it follows is pushed, and polls when none can be.
// A region names its kinds of change in data-follows, and perhaps one agent in data-agent.
// With data-follows-named, it also follows every change of an agent that it links to. Needs fleet.js.
"use strict";

const SILENCE = 12_000; // more than two of the server's beats
const SLOW_POLL = 15_000; // for what only time changes
const POLL = 2000;
const LONGEST_LOAD = 20_000; // or a connection that died silently would stop a region for good
const LEAST_GAP = 200; // between two refreshes of one region
const BUSY_SHARE = 4; // a region rests this many times as long as its last refresh took

const streamUrl = document.currentScript.dataset.stream;
const regions = () => all("[data-follows]");
const isPushed = () => Date.now() - beatAt < SILENCE;

let beatAt = 0;
let cursor = document.currentScript.dataset.cursor; // the page is no older than this

// Refreshing

function paceOf(region) {
  return (region.pace ??= { askedAt: Date.now(), restsUntil: 0 });
}

function refresh(region) {
  const pace = paceOf(region);
  pace.isWanted = true;
  if (pace.isLoading || pace.timer) return;
  pace.timer = setTimeout(() => load(region), Math.max(pace.restsUntil - Date.now(), 0));
}

function load(region) {
  paceOf(region).timer = null;
  htmx.trigger(region, "refresh");
}

on("htmx:beforeRequest", ({ target }) => {
  if (!target.matches("[data-follows]")) return;
  Object.assign(paceOf(target), { askedAt: Date.now(), isLoading: true, isWanted: false });
});

on("htmx:afterRequest", ({ target, detail }) => {
  if (!target.matches("[data-follows]")) return;
  const pace = paceOf(target);
  const rest = BUSY_SHARE * (Date.now() - pace.askedAt);
  pace.restsUntil = Math.max(pace.askedAt + LEAST_GAP, Date.now() + Math.min(rest, POLL));
  if (detail.xhr.getResponseHeader("Fleet-Behind")) { // a busy server gave an earlier rendering
    Object.assign(pace, { isWanted: true, restsUntil: Date.now() + POLL });
  }
  pace.isLoading = false;
  if (pace.isWanted) refresh(target);
});

// The server shares one rendering among all viewers, but none from before this change.
on("htmx:configRequest", ({ detail }) => {
  if (detail.verb !== "get") return;
  detail.headers["Fleet-Cursor"] = cursor;
  detail.timeout = LONGEST_LOAD;
});

function pollGap(region) {
  const isUnsettled = region.isBehind || region.querySelector("[data-passing]");
  const needsPolling = !isPushed() || isUnsettled || failingPolls.has(region);
  return needsPolling ? Number(region.dataset.poll ?? POLL) : SLOW_POLL;
}

setInterval(() => {
  for (const region of regions()) {
    if (Date.now() - paceOf(region).askedAt >= pollGap(region)) refresh(region);
  }
}, 250);

// Hearing

function follows(region, { kind, agent }) {
  const own = region.dataset.agent;
  if ("followsNamed" in region.dataset && region.querySelector(`[href$="/agents/${agent}/"]`)) return true;
  return region.dataset.follows.split(" ").includes(kind) && (!own || !agent || own === agent);
}

// `since` is where the stream stood before. A page that was not there yet has missed something.
function hear({ type, since, id, data }) {
  const hasMissed = type === "missed" || Number(since) > Number(cursor);
  const change = type === "message" ? JSON.parse(data) : null;
  cursor = id || cursor;
  if (type === "beat") beatAt = Date.now();
  if (type === "error") beatAt = 0;
  for (const region of regions()) {
    if (hasMissed || (change && follows(region, change))) refresh(region);
  }
}

// A browser opens only six connections to one server. So one visible page holds the stream, and
// passes on what it hears. Where there are no locks, as over plain HTTP, each visible page does.

const otherPages = new BroadcastChannel("changes");
otherPages.onmessage = ({ data }) => hear(data);

function passOn({ type, lastEventId, data }) {
  const news = { type, since: cursor, id: lastEventId, data };
  hear(news);
  otherPages.postMessage(news);
}

function listen(signal) {
  const stream = new EventSource(`${streamUrl}?after=${cursor}`);
  for (const type of ["start", "missed", "beat", "message", "error"]) {
    stream.addEventListener(type, passOn);
  }
  stream.addEventListener("error", () => {
    const hasGivenUp = stream.readyState === EventSource.CLOSED;
    if (hasGivenUp) setTimeout(() => signal.aborted || listen(signal), POLL);
  });
  signal.onabort = () => stream.close();
}

function listenUntilHidden(signal) {
  listen(signal);
  return new Promise((release) => signal.addEventListener("abort", release));
}

let visit = new AbortController();

function followVisibility() {
  visit.abort();
  if (document.hidden) return;
  visit = new AbortController();
  const { signal } = visit;
  if (!navigator.locks) return listen(signal);
  navigator.locks.request("changes", { signal }, () => listenUntilHidden(signal)).catch(() => {});
}

on("visibilitychange", followVisibility);
followVisibility();
