"""Finds a document's format and where each section starts, however the titles are spelled."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from fleet.markup.lines import HEADING, Line
from handoffs.formats import structures
from handoffs.formats.structures import Structure

NUMBERED = re.compile(
    r"[^\w§]{0,12}(§ ?|section )?(\d{1,2})(?!\d|\.\d)[.):]?\s*(.*)", re.IGNORECASE
)
BOLD = re.compile(r" {0,3}(?:\*\*|__)(.{1,200}?)(?:\*\*|__)(.*)")
LISTED = re.compile(r" {0,2}(§?\d{1,2}[.)])\s+(?:(?:\*\*|__)(.{1,200}?)(?:\*\*|__)(.*)|(.{1,90}))$")
CRAMPED = re.compile(r"(#{2,6})([§\d].*)")  # a heading with no space after its marks
UNDERLINE = re.compile(r"={3,}|-{3,}")
BOLD_LEVEL, LIST_LEVEL = 7, 8  # below the six levels of heading


class Title(NamedTuple):
    """A line that could be a section's title."""

    position: int
    level: int
    number: int | None
    signed: bool
    text: str
    inline: str = ""  # text of the section that shares the title's line


def title(position: int, level: int, text: str, inline: str = "") -> Title:
    text = " ".join(unicodedata.normalize("NFKC", text[:300]).replace("*", "").split())
    inline = inline.lstrip(" :—–-")
    if numbered := NUMBERED.match(text):
        signed = "§" in (numbered[1] or "")
        return Title(position, level, int(numbered[2]), signed, numbered[3].lower(), inline)
    return Title(position, level, None, False, re.sub(r"^\W+", "", text).lower(), inline)


def titles(lines: list[Line]) -> Iterator[Title]:
    for position, line in enumerate(lines):
        if not line.prose:
            continue
        below = lines[position + 1].prose if position + 1 < len(lines) else ""
        if heading := HEADING.match(line.prose) or CRAMPED.match(line.prose):
            yield title(position, len(heading[1]), heading[2])
        elif bold := BOLD.match(line.prose):
            if re.fullmatch(r"§? ?\d+[.)]?", bold[1]):
                yield title(position, BOLD_LEVEL, f"{bold[1]} {bold[2]}")
            else:
                yield title(position, BOLD_LEVEL, bold[1], bold[2])
        elif UNDERLINE.fullmatch(below) and not lines[position - 1].prose:
            yield title(position, 1 if below[0] == "=" else 2, line.prose)
        elif listed := LISTED.match(line.prose):
            yield title(
                position, LIST_LEVEL, f"{listed[1]} {listed[2] or listed[4]}", listed[3] or ""
            )


def match(
    structure: Structure, candidates: list[Title], level: int
) -> tuple[dict[int, Title], int]:
    """The sections found when titles stand at `level`, and how many of them are certain."""
    found: dict[int, Title] = {}
    taken: set[int] = set()
    own = [each for each in candidates if each.level == level]
    strays = [each for each in candidates if each.level not in (level, LIST_LEVEL)]

    def claim(pool: list[Title], by_number: bool, by_words: bool) -> None:
        for section in structure.sections if pool else ():
            spelled = re.compile(section.spellings).search
            for each in pool if section.number not in found else ():
                if each.position in taken or (by_number and each.number != section.number):
                    continue
                if not by_words or spelled(each.text):
                    found[section.number] = each
                    taken.add(each.position)
                    break

    claim(own, by_number=True, by_words=True)
    exact = len(found)
    if level != LIST_LEVEL:
        claim(own, by_number=False, by_words=True)
    score = exact + len(found)
    claim(strays, by_number=True, by_words=True)
    if level < BOLD_LEVEL:
        headings = [each for each in strays if each.level < BOLD_LEVEL and each.level > 1]
        claim(headings if not exact else [], by_number=False, by_words=True)
        claim(own if exact else [], by_number=True, by_words=False)
    return found, score


def convincing(structure: Structure, found: dict[int, Title], score: int) -> bool:
    if not structure.big_picture:
        return len(found) >= min(3, len(structure.sections) - 1 or 1)
    # A snapshot cut off after its first section is a broken snapshot, not a free-form note.
    first = found.get(1)
    begun = first is not None and first.number == 1 and score >= 2
    return score >= 6 or (begun and first is not None and first.level != LIST_LEVEL)


def outline(lines: list[Line]) -> tuple[Structure, dict[int, Title], list[Title]]:
    """The format, its sections by number, and every line that could be a title."""
    candidates = list(titles(lines))
    best: tuple[float, Structure, dict[int, Title]] = (0, structures.FREEFORM, {})
    for level in sorted({each.level for each in candidates}):
        for structure in (*structures.FORMS.values(), structures.SPOOL, structures.WORKING_MEMORY):
            found, score = match(structure, candidates, level)
            signed = sum(each.signed for each in found.values()) if structure.sign else 0
            # Numbered steps can mimic titles, so real headings win a close contest.
            weight = (score + signed / 100) * (0.5 if level == LIST_LEVEL else 1)
            if weight > best[0] and convincing(structure, found, score):
                best = (weight, structure, found)
    _, structure, found = best
    if structure in (structures.FREEFORM, structures.WORKING_MEMORY) and 2 not in found:
        for level in range(1, BOLD_LEVEL):
            if legacy := match(structures.LEGACY_MEMORY, candidates, level)[0]:
                return structures.WORKING_MEMORY, found | legacy, candidates
    return structure, found, candidates
