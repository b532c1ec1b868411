"""Keeps the time and the size of a rendering in proportion to the text."""

import re
from xml.etree.ElementTree import Element

from markdown.extensions.tables import TableProcessor
from markdown.treeprocessors import Treeprocessor

from fleet.markup.lines import FENCE, NESTING, Line, scan

MARKS = "[]*_`<\\~"
MOST_MARKS = 600  # in one paragraph
MOST_CHUNK_LINES = 5_000
MOST_LINES = 50_000  # a megabyte of ordinary text has half as many
PARAGRAPH_END = re.compile(r"\n\n|\n(?= *\|)")
NESTED_MARKER = re.compile(r"[-*+.)>] (?=[-*+>] |\d+[.)] )")

# Effort is counted in list items, each of which takes Python-Markdown about 0.1 ms.
MARKS_PER_ITEM = 4
SEARCHED_CHARACTERS_PER_ITEM = 1_500
CHARACTERS_THAT_PAY_FOR_AN_ITEM = 20
SPARE_EFFORT = 3_000

# A tree's effort is counted in steps: a block that is opened, a cell, or a line that is read again.
MOST_STEPS = 100_000
OPENING_MARKS = re.compile(r"(?>(?: *(?:>|[-*+] |\d{1,9}[.)] ))*)")
TABLE_RULE = re.compile(r"[ |:]*+-[ |:-]*+")


class TooCostly(Exception):
    """The markup is out of all proportion to its text, so it is shown as text."""


def room_for(text: str) -> int:
    """How many characters a rendering may add by repeating something."""
    return 1_000 + 8 * len(text)


def refuse_too_many_lines(text: str) -> None:
    if text.count("\n") > MOST_LINES:
        raise TooCostly


def paragraphs(lines: list[Line]) -> list[str]:
    return PARAGRAPH_END.split("\n".join(line.prose for line in lines))


def marks_in(text: str) -> int:
    return sum(text.count(mark) for mark in MARKS)


def too_dense(chunk: str) -> bool:
    """Whether inline parsing, which is quadratic within a paragraph, would take too long."""
    lines = scan(chunk).lines
    if len(lines) > MOST_CHUNK_LINES or any(NESTING.match(line.prose) for line in lines):
        return True
    return any(marks_in(paragraph) > MOST_MARKS for paragraph in paragraphs(lines))


def effort(chunk: str) -> float:
    lines = scan(chunk).lines
    total: float = sum(bool(line.prose or FENCE.match(line.raw)) for line in lines)
    for paragraph in paragraphs(lines):
        marks = marks_in(paragraph) + paragraph.count("&")
        total += len(NESTED_MARKER.findall(paragraph))
        total += (marks + paragraph.count("|")) / MARKS_PER_ITEM
        # From each mark, the parser may search the rest of the paragraph for its partner.
        total += marks * len(paragraph) / SEARCHED_CHARACTERS_PER_ITEM
    return total


def too_tangled(text: str) -> bool:
    """Whether its tree of blocks would be out of proportion."""
    if text.count("\n") > MOST_LINES:
        return True
    steps = sum(steps_in(run.split("\n")) for run in text.split("\n\n"))
    return steps > min(1_000 + len(text), MOST_STEPS)


def steps_in(run: list[str]) -> int:
    """A table pads each line below it, and a quote looks at each, as far as the next blank one."""
    steps = 0
    widest_table = 0
    quotes = 0
    depth = 0
    for line in run:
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
        self.spare: float = SPARE_EFFORT

    def spend_on(self, chunk: str) -> None:
        written = sum(len(line.strip()) for line in chunk.split("\n"))
        excess = effort(chunk) - written / CHARACTERS_THAT_PAY_FOR_AN_ITEM
        if excess > self.spare or too_dense(chunk):
            raise TooCostly
        self.spare -= max(excess, 0)


class BoundedTables(TableProcessor):
    """Short rows are padded to the header's width, so a few kilobytes can ask for a million cells."""

    def run(self, parent: Element, blocks: list[str]) -> None:
        table = blocks[0]
        cells = len(self.separator) * table.count("\n")
        if cells > len(table):
            raise TooCostly
        super().run(parent, blocks)


class BoundedLinks(Treeprocessor):
    """A reference repeats its address and title wherever it is used."""

    def run(self, root: Element) -> None:
        values = [value for link in root.iter("a") for value in link.attrib.values()]
        written = "".join([*root.itertext(), *set(values)])
        if sum(len(value) for value in values) > room_for(written):
            raise TooCostly
