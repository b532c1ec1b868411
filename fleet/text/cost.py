"""Keeps the time and the size of a rendering in proportion to the text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

MARKS = "[]*_`<\\~"
MOST_MARKS = 600  # in one paragraph
MOST_LINES = 50_000  # a megabyte of ordinary text has half as many

# Effort is counted in list items, each of which takes Python-Markdown about 0.1 ms.
MARKS_PER_ITEM = 4
SEARCHED_CHARACTERS_PER_ITEM = 1_500
CHARACTERS_THAT_PAY_FOR_AN_ITEM = 20
SPARE_EFFORT = 3_000

# A tree's effort is counted in steps: a block that is opened, a cell, or a line that is read again.
STEPS_PER_ITEM = 3
MOST_STEPS = 100_000
OPENING_MARKS = re.compile(r"(?>(?: *(?:>|[-*+] |\d{1,9}[.)] ))*)")
TABLE_RULE = re.compile(r"[ |:]*+-[ |:-]*+")


class TooCostly(Exception):
    """The markup is out of all proportion to its text, so it is shown as text."""


def marks_in(text: str) -> int:
    return sum(text.count(mark) for mark in MARKS)


def too_tangled(text: str) -> bool:
    """Whether its tree of blocks would be out of proportion."""
    return text.count("\n") > MOST_LINES or steps_in(text) > most_steps(text)


def most_steps(text: str) -> int:
    return min(1_000 + len(text), MOST_STEPS)


def steps_in(text: str) -> int:
    """A table pads each line below it, and a quote looks at each, as far as the next blank one."""
    steps = widest_table = quotes = depth = 0
    for line in text.split("\n"):
        if not line:
            widest_table = quotes = depth = 0
            continue
        content = OPENING_MARKS.sub("", line, count=1)
        marks = line.removesuffix(content)
        if TABLE_RULE.fullmatch(content):
            widest_table = max(widest_table, content.count("|"))
        quotes += max(marks.count(">") - depth, 0)
        depth = marks.count(">")
        steps += len(marks.split()) + widest_table + quotes
    return steps


class Allowance:
    """The effort that one document may take. Ordinary text pays its own way, however long."""

    def __init__(self) -> None:
        self.left: float = SPARE_EFFORT

    @contextmanager
    def for_chunk(self, chunk: str) -> Iterator[None]:
        """What a chunk does not use of its own pay is not saved up for the next."""
        spare = self.left
        written = sum(len(line.strip()) for line in chunk.split("\n"))
        self.left += written / CHARACTERS_THAT_PAY_FOR_AN_ITEM
        try:
            yield
        finally:
            self.left = min(self.left, spare)

    def spend_on_blocks(self, source: str) -> None:
        steps = steps_in(source)
        if steps > most_steps(source):
            raise TooCostly
        lines = sum(bool(line) for line in source.split("\n"))
        self.spend(max(lines, steps / STEPS_PER_ITEM))

    def spend_on_paragraph(self, text: str) -> None:
        """From each mark, the parser may search the rest of the paragraph for its partner."""
        marks = marks_in(text)
        if marks > MOST_MARKS:
            raise TooCostly
        marks += text.count("&")
        self.spend(marks / MARKS_PER_ITEM + marks * len(text) / SEARCHED_CHARACTERS_PER_ITEM)

    def spend(self, effort: float) -> None:
        if effort > self.left:
            raise TooCostly
        self.left -= effort
