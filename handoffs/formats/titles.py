"""The lines of a document that could be a section's title, however they are marked up."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from fleet.text.lines import HEADING, Line

NUMBERED = re.compile(
    r"[^\w§]{0,12}(§ ?|section )?(\d{1,2})(?!\d|\.\d)[.):]?\s*(.*)", re.IGNORECASE
)
ONLY_A_NUMBER = re.compile(r"§? ?\d+[.)]?")
BOLD = re.compile(r" {0,3}(?:\*\*|__)(.{1,200}?)(?:\*\*|__)(.*)")
LISTED = re.compile(r" {0,2}(§?\d{1,2}[.)])\s+(?:(?:\*\*|__)(.{1,200}?)(?:\*\*|__)(.*)|(.{1,90}))$")
CRAMPED = re.compile(r"(#{2,6})([§\d].*)")  # a heading with no space after its marks
UNDERLINE = re.compile(r"={3,}|-{3,}")
NOT_A_SECTION = " <!-- not a section -->"  # ends a title that was typed into a field

# Below the six levels of heading
BOLD_LEVEL = 7
LIST_LEVEL = 8


class Title(NamedTuple):
    position: int
    level: int
    number: int | None
    signed: bool  # its number follows a §
    text: str
    inline: str = ""  # text of the section that shares the title's line

    @property
    def is_heading(self) -> bool:
        return self.level < BOLD_LEVEL


def titles(lines: list[Line]) -> Iterator[Title]:
    for position, line in enumerate(lines):
        if not line.prose or line.raw.rstrip().endswith(NOT_A_SECTION):
            continue
        if found := title_at(lines, position):
            yield found


def title_at(lines: list[Line], position: int) -> Title | None:
    prose = lines[position].prose
    if heading := HEADING.match(prose) or CRAMPED.match(prose):
        marks, text = heading.groups()
        return title(position, len(marks), text)
    if bold := BOLD.match(prose):
        text, rest = bold.groups()
        if ONLY_A_NUMBER.fullmatch(text):
            return title(position, BOLD_LEVEL, f"{text} {rest}")
        return title(position, BOLD_LEVEL, text, inline=rest)
    below = lines[position + 1].prose if position + 1 < len(lines) else ""
    if UNDERLINE.fullmatch(below) and (position == 0 or not lines[position - 1].prose):
        return title(position, 1 if below.startswith("=") else 2, prose)
    if listed := LISTED.match(prose):
        number, bold_text, rest, plain_text = listed.groups(default="")
        return title(position, LIST_LEVEL, f"{number} {bold_text or plain_text}", inline=rest)
    return None


def title(position: int, level: int, text: str, inline: str = "") -> Title:
    text = unicodedata.normalize("NFKC", text[:300])
    text = " ".join(text.replace("*", "").split())
    inline = inline.lstrip(" :—–-")
    numbered = NUMBERED.match(text)
    if not numbered:
        return Title(position, level, None, False, re.sub(r"^\W+", "", text).lower(), inline)
    sign, number, words = numbered.groups(default="")
    return Title(position, level, int(number), "§" in sign, words.lower(), inline)
