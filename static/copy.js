// The Copy button of a brief. Needs fleet.js.
"use strict";

// Over plain HTTP a page gets no clipboard, so the text is selected instead.
async function copy(source) {
  try {
    await navigator.clipboard.writeText(source.textContent);
    return "Copied.";
  } catch {
    getSelection().selectAllChildren(source);
    return "Selected. Copy it with Ctrl+C or ⌘C.";
  }
}

byId("copy").hidden = false;
byId("copy").onclick = async () => {
  byId("copied").textContent = await copy(byId("to-copy"));
};
