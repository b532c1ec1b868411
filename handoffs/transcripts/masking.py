"""Making an entry fit to keep: no known secret, no image, and no great length. No Django."""

import re
from dataclasses import replace

from fleet.terminal import secrets
from fleet.terminal.payloads import LONGEST_PATH
from fleet.terminal.transcripts.entries import Edit, ReadEntry, Task
from fleet.terminal.transcripts.values import IMAGE, as_name, as_text

KEPT_AT_EACH_END = 32 * 1024  # bytes
ROOM_FOR_THE_GAP = 64  # so that a text that was cut once is not cut again
MOST_ITEMS = 200  # edits or tasks, which share the room of one text
INLINE_IMAGE = re.compile(r"data:image/[\w.+-]{1,40};base64,[\w+/=]+")


def fit_to_keep(entry: ReadEntry) -> ReadEntry:
    return replace(
        entry,
        text=fit_text(entry.text),
        command=fit_text(entry.command),
        edits=fit_edits(entry.edits),
        plan=entry.plan and fit_plan(entry.plan),
        subagent=as_name(entry.subagent),
        call_id=as_name(entry.call_id),
        tool=as_name(entry.tool),
        started=as_name(entry.started),
    )


def short_enough(entry: ReadEntry) -> ReadEntry:
    """For the way to the server, which masks. Only what must be cut has to be masked before."""
    return fit_to_keep(entry) if len(entry.text) > KEPT_AT_EACH_END else entry


def fit_text(text: str, each_end: int = KEPT_AT_EACH_END) -> str:
    """Masking comes first, since half a secret has no known shape."""
    if not text:
        return ""
    without_images = INLINE_IMAGE.sub(IMAGE, as_text(text))
    return both_ends(secrets.masked(without_images), each_end)


def both_ends(text: str, each_end: int) -> str:
    content = text.encode()
    left_out = len(content) - 2 * each_end
    if left_out <= ROOM_FOR_THE_GAP:
        return text
    first = content[:each_end].decode(errors="ignore")
    last = content[-each_end:].decode(errors="ignore")
    return f"{first}\n[{left_out:,} bytes left out]\n{last}"


def fit_edits(edits: list[Edit]) -> list[Edit]:
    kept = edits[:MOST_ITEMS]
    share = KEPT_AT_EACH_END // max(1, len(kept))
    return [
        Edit(
            fit_text(edit.path[:LONGEST_PATH]), fit_text(edit.old, share), fit_text(edit.new, share)
        )
        for edit in kept
    ]


def fit_plan(plan: list[Task]) -> list[Task]:
    kept = plan[:MOST_ITEMS]
    share = KEPT_AT_EACH_END // len(kept)
    return [
        Task(fit_text(task.text, share), as_name(task.status), as_name(task.id)) for task in kept
    ]
