"""The options of a dialog: a list, numbered or not, with a pointer at one of them."""

import re
from itertools import pairwise
from typing import NamedTuple

from fleet.terminal.screen import TIMER_OR_SPINNER, unwrap

NUMBER = re.compile(r" *(\d+)\. +")
SCROLL_MARK = re.compile(r"^( *)[↑↓▲▼](?= |$)")
DESCRIPTION_BEGINS = re.compile(r"\n| {2,}")
FRAME = re.compile(r"[\u2500-\u259f]")
MARGIN = 4  # by which a dialog's text may stop short of its widest line


class Option(NamedTuple):
    label: str
    description: str = ""
    number: str = ""  # as the dialog shows it, if it does


class Menu(NamedTuple):
    question: str  # all that the dialog shows above its options
    options: list[Option]
    pointed_at: int  # an index of `options`
    keys: tuple[str, str] = ("Up", "Down")  # that move the pointer back, and on

    @property
    def wording(self) -> str:
        """The lines of the question, without its frames and whatever moves."""
        still = re.sub(TIMER_OR_SPINNER, "", self.question, flags=re.MULTILINE)
        lines = [" ".join(line.split()) for line in FRAME.sub(" ", still).splitlines()]
        return "\n".join(filter(None, lines))

    def steps_to(self, wanted: Option) -> int | None:
        """How far the pointer must go down, or up if negative. None if there is no such option."""
        for index, option in enumerate(self.options):
            # A numbered option may change its words while the pointer is at it.
            is_same = (
                option.number == wanted.number if wanted.number else option.label == wanted.label
            )
            if is_same:
                return index - self.pointed_at
        return None


def read_menu(dialog: list[str], pointer: str) -> Menu | None:
    """The list around the last line that opens with `pointer`, a pattern."""
    lines = [SCROLL_MARK.sub(r"\1 ", line) for line in dialog]
    lines = [line.rstrip() for line in lines if line.strip(" ─")]
    pointed = [y for y, line in enumerate(lines) if re.match(rf"{pointer} +\S", line)]
    if not pointed:
        return None
    here = pointed[-1]
    lines[here] = re.sub(r"\S", " ", lines[here], count=1)
    rows = rows_of_list(lines, here)
    if not all(indent(line) for line in lines[rows.stop :]):
        return None  # a conversation goes on below, so this is only a past prompt

    width = max(map(len, dialog)) - MARGIN
    starts = first_rows(lines, rows, here, width)
    if len(starts) < 2:
        return None
    options = []
    for start, stop in pairwise([*starts, rows.stop]):
        first, *rest = lines[start:stop]
        numbered = NUMBER.match(first)
        labels_at = numbered.end() if numbered else indent(first)
        text = unwrap([first[labels_at:], *map(str.strip, rest)], width - labels_at)
        # A description follows the label after a gap, or on a row of its own.
        label, *description = DESCRIPTION_BEGINS.split(text)
        options.append(Option(label, " ".join(description), number_of(first)))
    return Menu("\n".join(lines[: starts[0]]), options, starts.index(here))


def indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def rows_of_list(lines: list[str], here: int) -> range:
    """The rows around the pointer that are numbered, or are indented as far as its label."""
    numbered = NUMBER.match(lines[here])
    labels_at = numbered.end() - 1 if numbered else indent(lines[here])

    def is_in_list(line: str) -> bool:
        return indent(line) >= labels_at or bool(numbered and NUMBER.match(line))

    start = here
    while start > 0 and is_in_list(lines[start - 1]) and number_of(lines[start]) != "1":
        start -= 1
    stop = here + 1
    while stop < len(lines) and is_in_list(lines[stop]):
        stop += 1
    return range(start, stop)


def first_rows(lines: list[str], rows: range, here: int, width: int) -> list[int]:
    """The row on which each option begins."""
    column = indent(lines[here])
    if number_of(lines[here]):
        return [y for y in rows if number_of(lines[y]) and indent(lines[y]) <= column + 1]

    def is_wrapped(y: int) -> bool:
        if y in (rows.start, here):
            return False
        return len(lines[y - 1]) + 1 + len(lines[y].split()[0]) > width

    return [y for y in rows if indent(lines[y]) == column and not is_wrapped(y)]


def number_of(line: str) -> str:
    numbered = NUMBER.match(line)
    return numbered[1] if numbered else ""
