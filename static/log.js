// A snapshot that is ticked stays ticked on the next page, and in the next search. Needs fleet.js.
"use strict";

const against = document.querySelector("[role=search] [name=against]");
const pinned = against.value;

on("change", ({ target }) => {
  if (target.name !== "id" || pinned) return;
  const ticked = all("[name=id]:checked");
  against.value = ticked.length === 1 ? ticked[0].value : "";
  for (const link of all("[aria-label=Pages] a")) {
    const address = new URL(link.href);
    address.searchParams.set("against", against.value);
    link.href = address;
  }
});
