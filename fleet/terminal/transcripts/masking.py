"""Making an entry fit to keep: no known secret, no image, and no great length. No Django."""

import re
from collections.abc import Callable

from fleet.terminal.payloads import LONGEST_PATH
from fleet.terminal.secrets.masker import Masker
from fleet.terminal.transcripts.entries import Edit, Kind, PlanItem, ReadEntry
from fleet.terminal.transcripts.values import IMAGE, as_name, as_text
from fleet.text import one_line

KEPT_AT_EACH_END = 32 * 1024  # bytes
WORDS_KEPT_AT_EACH_END = 512 * 1024  # so a person's words are whole up to 1 MB
GAP = re.compile(r"\n\[[\d,]{1,20} bytes left out\]\n")
ROOM_FOR_THE_GAP = 64  # so that a text that was cut once is not cut again
LONGEST_SENT = 128 * 1024  # characters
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
    fit = ReadEntry.__new__(ReadEntry)  # `replace` would take longer than the masking
    vars(fit).update(vars(entry))
    fit.text = fit_as(entry.kind, entry.text, masker)
    fit.about = entry.about and one_line(fit_text(entry.about, mask), LONGEST_ABOUT)
    fit.command = fit_text(entry.command, mask)
    fit.edits = fit_edits(entry.edits[:MOST_ITEMS], mask)
    fit.plan = entry.plan and fit_plan(entry.plan[:MOST_ITEMS], mask)
    fit.subagent = entry.subagent and as_name(entry.subagent)
    fit.call_id = entry.call_id and as_name(entry.call_id)
    fit.tool = entry.tool and as_name(entry.tool)
    fit.started = entry.started and as_name(entry.started)
    return fit


def fit_edits(edits: list[Edit], mask: Mask) -> list[Edit]:
    if not edits:
        return []
    each_end = KEPT_AT_EACH_END // len(edits)
    return [
        Edit(
            fit_text(edit.path[:LONGEST_PATH], mask),
            fit_text(edit.old, mask, each_end),
            fit_text(edit.new, mask, each_end),
        )
        for edit in edits
    ]


def fit_plan(items: list[PlanItem], mask: Mask) -> list[PlanItem]:
    each_end = KEPT_AT_EACH_END // len(items)
    return [
        PlanItem(fit_text(item.text, mask, each_end), as_name(item.status), as_name(item.id))
        for item in items
    ]


def short_enough(entry: ReadEntry) -> ReadEntry:
    """For the way to the server, which masks. Only what must be cut to fit is masked before."""
    is_long = len(entry.text) + len(entry.about) > LONGEST_SENT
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


def fit_words(text: str, masker: Masker = RULES) -> str:
    """What a person said, as its entry has it."""
    return fit_text(text, masker.words, WORDS_KEPT_AT_EACH_END)


def was_cut(text: str) -> bool:
    """Whether it was too long to be kept whole."""
    return len(text) > KEPT_AT_EACH_END // 2 and GAP.search(text) is not None
