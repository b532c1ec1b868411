"""Finds a document's format, and which of its titles starts each section."""

import re
from collections.abc import Callable
from typing import NamedTuple

from fleet.text.lines import Line
from handoffs.formats import structures
from handoffs.formats.structures import Section, Structure
from handoffs.formats.titles import BOLD_LEVEL, LIST_LEVEL, Title, titles

KNOWN = (*structures.FORMS.values(), structures.SPOOL, structures.WORKING_MEMORY)
CERTAIN_SCORE = 6  # such as three titles with both the right number and the right words


class Interpretation(NamedTuple):
    """One way to read a document: as this structure, with its titles at this level."""

    structure: Structure
    level: int
    found: dict[int, Title]
    score: int

    @property
    def weight(self) -> float:
        # Section signs break a tie in favour of the form that has them.
        signs = sum(each.signed for each in self.found.values()) if self.structure.sign else 0
        weight = self.score + signs / 100
        # Numbered steps can mimic titles, so real headings win a close contest.
        return weight / 2 if self.level == LIST_LEVEL else weight


def outline(
    lines: list[Line], expecting_form: bool
) -> tuple[Structure, dict[int, Title], list[Title]]:
    """The format, its sections by number, and every line that could be a title."""
    candidates = list(titles(lines))
    familiar_titles = [familiar_to(structure, candidates) for structure in KNOWN]
    possible = []
    for level in sorted({each.level for each in candidates}):
        for structure, familiar in zip(KNOWN, familiar_titles, strict=True):
            found, score = match(structure, candidates, familiar, level)
            if convincing(structure, found, score):
                possible.append(Interpretation(structure, level, found, score))
    if not expecting_form:
        possible = [each for each in possible if not goes_its_own_way(each, candidates)]
    freeform = Interpretation(structures.FREEFORM, level=0, found={}, score=0)
    structure, _, found, _ = max(possible, key=lambda reading: reading.weight, default=freeform)

    lacks_directives = structures.DIRECTIVES not in found
    if structure in (structures.FREEFORM, structures.WORKING_MEMORY) and lacks_directives:
        familiar = familiar_to(structures.LEGACY_MEMORY, candidates)
        for level in range(1, BOLD_LEVEL):
            legacy, _ = match(structures.LEGACY_MEMORY, candidates, familiar, level)
            if legacy:
                return structures.WORKING_MEMORY, found | legacy, candidates
    return structure, found, candidates


def familiar_to(structure: Structure, candidates: list[Title]) -> list[Title]:
    """One search sets most titles aside, which spares a long document a search for each section."""
    any_spelling = re.compile("|".join(section.spellings for section in structure.sections))
    return [each for each in candidates if any_spelling.search(each.text)]


def match(
    structure: Structure, candidates: list[Title], familiar: list[Title], level: int
) -> tuple[dict[int, Title], int]:
    """The sections found when titles stand at `level`, and a score for the evidence.

    A title at that level scores two for its number and its words, and one for its words alone.
    Weaker evidence then fills the gaps, and scores nothing.
    """
    found: dict[int, Title] = {}

    def claim(pool: list[Title], fits: Callable[[Title, Section], bool]) -> None:
        for section in structure.sections if pool else ():
            if section.number in found:
                continue
            fitting = (each for each in pool if fits(each, section) and each not in found.values())
            if first := next(fitting, None):
                found[section.number] = first

    own = [each for each in familiar if each.level == level]
    strays = [each for each in familiar if each.level not in (level, LIST_LEVEL)]
    claim(own, has_number_and_words)
    exact = len(found)
    if level != LIST_LEVEL:
        claim(own, has_words)
    score = exact + len(found)

    claim(strays, has_number_and_words)
    if level < BOLD_LEVEL:
        if exact:
            claim([each for each in candidates if each.level == level], has_number)
        else:
            claim([each for each in strays if each.is_heading and each.level > 1], has_words)
    return found, score


def has_number(title: Title, section: Section) -> bool:
    return title.number == section.number


def has_words(title: Title, section: Section) -> bool:
    return bool(re.search(section.spellings, title.text))


def has_number_and_words(title: Title, section: Section) -> bool:
    return has_number(title, section) and has_words(title, section)


def convincing(structure: Structure, found: dict[int, Title], score: int) -> bool:
    if not structure.big_picture:
        all_but_one = max(len(structure.sections) - 1, 1)
        return len(found) >= min(all_but_one, 3)
    if score >= CERTAIN_SCORE:
        return True
    # A snapshot cut off after its first section is a broken snapshot, not a free-form note.
    first = found.get(1)
    if not first or first.level == LIST_LEVEL:
        return False
    return first.number == 1 and score >= 2


def goes_its_own_way(reading: Interpretation, candidates: list[Title]) -> bool:
    """Whether the document only begins like a form, and then has titles of its own."""
    structure, level, found, score = reading
    is_complete = all(each.omit or each.number in found for each in structure.sections)
    if not structure.big_picture or score >= CERTAIN_SCORE or is_complete:
        return False
    # Bold words often lead a paragraph. Only a number makes them a title.
    peers = [
        each
        for each in candidates
        if each.level == level
        and each.position >= found[1].position
        and (each.is_heading or each.number)
    ]
    # A file may end in the middle of a title, so the beginning of one counts too.
    familiar = sum(
        any(has_words(peer, s) or s.title.lower().startswith(peer.text) for s in structure.sections)
        for peer in peers
    )
    foreign = len(peers) - familiar
    return foreign >= familiar
