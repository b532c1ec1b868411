"""Making an entry fit to keep: no known secret, no image, and no great length. No Django."""

import re
from collections.abc import Callable, Sized
from dataclasses import replace

from fleet.terminal.payloads import LONGEST_PATH
from fleet.terminal.secrets.masker import Masker
from fleet.terminal.transcripts.entries import Edit, Kind, PlanItem, ReadEntry
from fleet.terminal.transcripts.values import IMAGE, as_name, as_text

KEPT_AT_EACH_END = 32 * 1024  # bytes
WORDS_KEPT_AT_EACH_END = 512 * 1024  # so a person's words are whole up to 1 MB
GAP = re.compile(r"\n\[[\d,]{1,20} bytes left out\]\n")
ROOM_FOR_THE_GAP = 64  # so that a text that was cut once is not cut again
MOST_ITEMS = 200  # edits or items of a plan, which share the room of one text
LONGEST_ABOUT = 300  # characters
INLINE_IMAGE = re.compile(r"data:image/[\w.+-]{1,40};base64,[\w+/=]+")


Mask = Callable[[str], str]
RULES = Masker()  # which knows of no purge


def fit_as(kind: str, text: str, masker: Masker = RULES) -> str:
    if kind in (Kind.PROMPT, Kind.REMARK):
        return fit_words(text, masker)
    return fit_text(text, masker.words if kind == Kind.ANSWER else masker.output)


def fit_to_keep(entry: ReadEntry, masker: Masker = RULES) -> ReadEntry:
    mask = masker.output
    edits = entry.edits[:MOST_ITEMS]
    items = (entry.plan or [])[:MOST_ITEMS]

    def fit(text: str, among: Sized) -> str:
        return fit_text(text, mask, KEPT_AT_EACH_END // len(among))

    plan = [
        PlanItem(fit(item.text, items), as_name(item.status), as_name(item.id)) for item in items
    ]
    return replace(
        entry,
        text=fit_as(entry.kind, entry.text, masker),
        about=shortened(fit_text(entry.about, mask)),
        command=fit_text(entry.command, mask),
        edits=[
            Edit(
                fit_text(edit.path[:LONGEST_PATH], mask), fit(edit.old, edits), fit(edit.new, edits)
            )
            for edit in edits
        ],
        plan=entry.plan and plan,
        subagent=as_name(entry.subagent),
        call_id=as_name(entry.call_id),
        tool=as_name(entry.tool),
        started=as_name(entry.started),
    )


def short_enough(entry: ReadEntry) -> ReadEntry:
    """For the way to the server, which masks. Only what must be cut has to be masked before."""
    is_long = len(entry.text) + len(entry.about) > KEPT_AT_EACH_END
    return fit_to_keep(entry) if is_long else entry


def fit_text(text: str, mask: Mask = RULES.output, each_end: int = KEPT_AT_EACH_END) -> str:
    """Masking comes first, since half a secret has no known shape."""
    if not text:
        return ""
    text = mask(INLINE_IMAGE.sub(IMAGE, as_text(text)))
    content = text.encode()
    left_out = len(content) - 2 * each_end
    if left_out <= ROOM_FOR_THE_GAP:
        return text
    first = content[:each_end].decode(errors="ignore")
    last = content[-each_end:].decode(errors="ignore")
    return f"{first}\n[{left_out:,} bytes left out]\n{last}"


def shortened(about: str) -> str:
    line = " ".join(about.split())
    return line if len(line) <= LONGEST_ABOUT else line[: LONGEST_ABOUT - 1] + "…"


def fit_words(text: str, masker: Masker = RULES) -> str:
    """What a person said, as its entry has it."""
    return fit_text(text, masker.words, WORDS_KEPT_AT_EACH_END)


def was_cut(text: str) -> bool:
    """Whether it was too long to be kept whole."""
    return len(text) > KEPT_AT_EACH_END // 2 and GAP.search(text) is not None
