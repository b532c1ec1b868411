"""A document as the passages that a claim can stand in: paragraphs, list items and table rows.

Marks that carry no meaning are taken out. A name in backticks becomes ‹name›, and whatever is
quoted or struck out becomes ‹›, so that nobody else's words are read as the writer's.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fleet.text.lines import HEADING, ITEM, Line, indentation

LONGEST = 4000  # characters of a passage that are read
DEEPEST = 6  # of the titles and items above it
SPAN = re.compile(
    r'`([^`]{0,300})`|"[^"]{0,600}"|“[^“”]{0,600}”|~~[^~]{0,600}~~|(?<!\w)\'[^\']{0,600}\'(?!\w)'
)
DECORATION = re.compile(r"[*\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]|^\[[xX]\] ")
GIT_COMMAND = re.compile(r"git (?:status|log|diff)\b")
LABELLED = re.compile(r"\W{0,3}\w[\w /]{0,30}\W{0,2}:")
BOLD_LINE = re.compile(r"\*\*[^*]+\*\*:?")
# Ranks, for what a passage stands under. Headings have 1 to 6, and items add their indentation.
BOLD, LEAD_IN, LISTED = 7, 8, 9


class Passage(NamedTuple):
    text: str
    above: tuple[str, ...]  # the headings, the lead-in and the items that it stands under


def passages(lines: list[Line]) -> Iterator[Passage]:
    above: list[tuple[int, str]] = []
    for rank, written in blocks(lines):
        text = normalised(written[:LONGEST])
        while above and above[-1][0] >= rank:
            above.pop()
        if text and not text.startswith((">", "[ ]")):  # a quotation, or something still to do
            yield Passage(text, tuple(title for _, title in above[-DEEPEST:]))
        is_the_documents_title = rank == 1
        if not is_the_documents_title and (rank != LEAD_IN or text.endswith(":")):
            above.append((rank, text[:300]))


def blocks(lines: list[Line]) -> Iterator[tuple[int, str]]:
    """Each with its rank. Wrapped lines are joined, unless one begins with a label."""
    rank, parts = LEAD_IN, list[str]()
    for line in lines:
        text = line.prose.strip()
        begun = beginning(line.prose) if text else None
        if parts and (begun or not text):
            yield rank, " ".join(parts)
            parts = []
        if begun:
            rank, text = begun
        elif not parts:
            rank = LEAD_IN if indentation(line.prose) < 2 else LISTED + indentation(line.prose)
        if rank < LEAD_IN or line.prose.startswith("|"):
            yield rank, text
        elif text:
            parts.append(text)
    if parts:
        yield rank, " ".join(parts)


def beginning(prose: str) -> tuple[int, str] | None:
    """The rank and the text of a line that begins a block."""
    text = prose.strip()
    if heading := HEADING.match(prose):
        return len(heading[1]), heading[2]
    if item := ITEM.match(prose):
        return LISTED + len(item[1]), item[3]
    if text.startswith(">"):
        return LISTED + indentation(prose), text
    if text.startswith("|"):
        first, _, others = text.strip("| ").partition("|")
        return LISTED, f"{first.strip()}: {others.replace('|', ',')}"
    if BOLD_LINE.fullmatch(text):
        return BOLD, text
    if LABELLED.match(text) and not text[0].islower():
        return (LISTED + indentation(prose) if indentation(prose) > 1 else LEAD_IN), text
    return None


def normalised(text: str) -> str:
    return " ".join(DECORATION.sub("", SPAN.sub(as_token, text)).replace("’", "'").split())


def as_token(span: re.Match[str]) -> str:
    code = span[1] or ""
    if command := GIT_COMMAND.match(code):
        return command[0]
    if code == "HEAD":
        return code
    if " @ " in code:
        return f"‹{code.replace(' @ ', '› @ ‹', 1)}›"
    return "‹›" if " " in code or "*" in code else f"‹{code}›"
