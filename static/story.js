// Works what is new into an open session's page, and leaves the reader's place alone. Needs fleet.js.
"use strict";

const story = byId("story");
const follower = byId("follower");
const wordings = new WeakMap(); // what each item said when it came from the server
const waiting = new Map(); // newer versions of items that the reader is using

const threadIn = (item) => item.querySelector(":scope > details > .story");
const wordingOf = (item) => item.textContent.replace(/\d+ \w+ ago/g, "");

function noteWordings(within) {
  for (const item of all(".story > li", within)) wordings.set(item, wordingOf(item));
}

function insert(list, item) {
  const next = [...list.children].find((other) => other !== item && other.dataset.place > item.dataset.place);
  list.insertBefore(item, next ?? null);
}

// A subagent moves under its call once the runtime has said which call that was.
function move(list, shown, fresh) {
  const isNamed = fresh.dataset.place < shown.dataset.place;
  if (!isNamed || inUse(shown) || shown.contains(document.activeElement)) return;
  shown.dataset.place = fresh.dataset.place;
  insert(list, shown);
}

function replace(list, shown, fresh) {
  const place = rememberPlace(shown);
  fresh.querySelector("details")?.toggleAttribute("open", shown.querySelector("details[open]") !== null);
  shown.remove();
  add(list, fresh);
  restorePlace(fresh, place);
}

function add(list, item) {
  for (const fold of all(".subagent > details", item)) fold.open = false;
  insert(list, item);
  htmx.process(item);
}

function workIn(list, fresh) {
  const shown = byId(fresh.id);
  waiting.delete(fresh.id);
  if (fresh.dataset.replaces) byId(fresh.dataset.replaces)?.remove();

  if (!shown) {
    add(list, fresh);
  } else if (threadIn(shown)) {
    move(list, shown, fresh);
    workInAll(threadIn(shown), threadIn(fresh));
  } else if (wordings.get(shown) === wordings.get(fresh)) {
    return;
  } else if (inUse(shown)) {
    waiting.set(fresh.id, fresh);
  } else {
    replace(list, shown, fresh);
  }
}

function workInAll(list, freshList) {
  for (const fresh of [...freshList.children]) workIn(list, fresh);
}

function workInWaiting() {
  for (const [id, fresh] of [...waiting]) {
    const shown = byId(id);
    if (shown) workIn(shown.parentElement, fresh);
  }
}

function follow(news) {
  const height = story.offsetHeight;
  noteWordings(news);
  workInWaiting();
  workInAll(story, news);
  story.dataset.bookmark = news.dataset.bookmark;
  if (byId("keep-up").checked && story.offsetHeight > height && !inUse(story)) {
    story.lastElementChild.scrollIntoView({ block: "end" });
  }
  if (!("grows" in news.dataset)) follower.remove();
}

if (follower) {
  noteWordings(story);

  follower.addEventListener("htmx:configRequest", ({ detail }) => {
    detail.parameters.bookmark = story.dataset.bookmark;
  });

  follower.addEventListener("htmx:afterRequest", ({ detail: { successful, xhr } }) => {
    // Later, so that fleet.js has heard of this answer before the follower may go.
    if (successful) setTimeout(() => follow(parse(xhr).getElementById("story")));
  });
}
