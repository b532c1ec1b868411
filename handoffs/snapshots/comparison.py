"""Two snapshots side by side: topic by topic, line by line, and word by word."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from typing import NamedTuple

from django.utils.safestring import SafeString

from handoffs.formats.compose import unshield
from handoffs.formats.document import NONCE, Document, joined
from handoffs.models import Snapshot
from handoffs.snapshots import search

MOST_DIFF_LINES = 2000  # matching is quadratic
MOST_DIFF_WORDS = 400
LEAST_LIKENESS = 0.5  # of a line and the one in its place, for their words to be compared
WORD_OR_SIGN = re.compile(r"[A-Za-z0-9]+\s*|.\s*")


@dataclass
class DiffLine:
    mark: str
    pieces: list[str]  # the odd ones differ from the line that it replaces, or that replaces it

    @property
    def html(self) -> SafeString:
        return search.with_marks(self.pieces)


class Comparison(NamedTuple):
    title: str
    changed: bool
    lines: list[tuple[str, str]]  # "same", "added" or "removed", and the line

    @property
    def rows(self) -> list[DiffLine]:
        """The lines, with the words picked out in which one differs from its replacement."""
        rows = [DiffLine(mark, [line]) for mark, line in self.lines]
        runs = [list(run) for _, run in groupby(rows, key=lambda row: row.mark)]
        for above, below in pairwise(runs):
            if (above[0].mark, below[0].mark) == ("removed", "added"):
                for old, new in zip(above, below, strict=False):
                    pick_out_words(old, new)
        return rows


def by_topic(document: Document) -> dict[str, str]:
    """Sections under names that the standard and the extended form share, where they do."""
    structure = document.structure
    shared = {
        structure.big_picture: "Big picture",
        structure.questions: "Questions",
        structure.resume_plan: "Resume plan",
    }
    preface = "Above the sections" if document.parts else "Text"
    topics = {
        "Front matter": "\n".join(f"{key}: {value}" for key, value in document.frontmatter.items()),
        preface: joined(document.preface),
    }
    for number, part in sorted(document.parts.items()):
        own_title = structure.sections[number - 1].title.split(" — ")[0]
        topics[shared.get(number, own_title)] = part.text
    # Without what we had the writer add, or added ourselves
    return {
        title: unshield(NONCE.sub("", text)).strip("\n") for title, text in topics.items() if text
    }


def compare(older: Snapshot, newer: Snapshot) -> Iterator[Comparison]:
    before = by_topic(older.document)
    after = by_topic(newer.document)
    for title in after | before:
        old = before.get(title, "").splitlines()
        new = after.get(title, "").splitlines()
        yield Comparison(title, changed=old != new, lines=marked_lines(old, new))


def marked_lines(old: list[str], new: list[str]) -> list[tuple[str, str]]:
    if old == new:
        return [("same", line) for line in old]
    if len(old) + len(new) > MOST_DIFF_LINES:
        return [("removed", line) for line in old] + [("added", line) for line in new]
    lines = []
    steps = SequenceMatcher(None, old, new).get_opcodes()
    for step, old_start, old_end, new_start, new_end in steps:
        if step == "equal":
            lines += [("same", line) for line in old[old_start:old_end]]
        else:
            lines += [("removed", line) for line in old[old_start:old_end]]
            lines += [("added", line) for line in new[new_start:new_end]]
    return lines


def pick_out_words(old: DiffLine, new: DiffLine) -> None:
    old_words = WORD_OR_SIGN.findall(old.pieces[0])
    new_words = WORD_OR_SIGN.findall(new.pieces[0])
    if len(old_words) + len(new_words) > MOST_DIFF_WORDS:
        return
    matcher = SequenceMatcher(None, old_words, new_words)
    if matcher.ratio() < LEAST_LIKENESS:
        return
    alike = matcher.get_matching_blocks()
    old.pieces = pieces_of(old_words, [(run.a, run.size) for run in alike])
    new.pieces = pieces_of(new_words, [(run.b, run.size) for run in alike])


def pieces_of(words: list[str], alike: list[tuple[int, int]]) -> list[str]:
    """`alike` has the start and the length of each run of words that the other line has too."""
    edges = [0, 0]
    for start, length in alike:
        edges += [start, start + length]
    return ["".join(words[start:end]) for start, end in pairwise(edges)]
