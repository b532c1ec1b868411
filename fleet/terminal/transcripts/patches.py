"""The edits in the patches that OpenAI's models write, one for each hunk."""

import re

from fleet.terminal.payloads import Json, as_object
from fleet.terminal.transcripts.entries import Edit
from fleet.terminal.transcripts.values import as_text

PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)\n?", re.MULTILINE)
HUNK_HEADING = re.compile(r"^@@.*\n?", re.MULTILINE)


def edits_in(text: str) -> list[Edit]:
    """Of the patch in a tool's argument, or in a shell command."""
    patch = text.partition("*** Begin Patch")[2].partition("\n*** End Patch")[0]
    _, *files = PATCHED_FILE.split(patch)
    edits = []
    for path, diff in zip(files[::2], files[1::2], strict=True):
        edits += hunks_of(path.strip(), diff)
    return edits


def edits_reported(changes: Json) -> list[Edit]:
    """Of a patch that has been applied, by path."""
    edits = []
    for path, value in changes.items():
        change = as_object(value)
        content = as_text(change.get("content"))
        if change.get("type") == "add":
            edits.append(Edit(as_text(path), new=content))
        elif change.get("type") == "delete":
            edits.append(Edit(as_text(path), old=content))
        else:
            edits += hunks_of(as_text(path), as_text(change.get("unified_diff")))
    return edits


def hunks_of(path: str, diff: str) -> list[Edit]:
    hunks = [hunk for hunk in HUNK_HEADING.split(diff) if hunk] or [""]
    return [Edit(path, side_of(hunk, "-"), side_of(hunk, "+")) for hunk in hunks]


def side_of(hunk: str, sign: str) -> str:
    lines = hunk.removesuffix("\n").split("\n")
    return "\n".join(line[1:] for line in lines if line[:1] in (sign, " ", ""))
