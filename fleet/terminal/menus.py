"""The options of a dialog: a list, numbered or not, with a pointer at one of them."""

import re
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

    def is_same_as(self, other: "Option") -> bool:
        """A numbered option may change its words while the pointer is at it."""
        if self.number:
            return self.number == other.number
        return self.label == other.label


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
            if wanted.is_same_as(option):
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
    stops = [*starts[1:], rows.stop]
    options = [
        option_in(lines[start:stop], width) for start, stop in zip(starts, stops, strict=True)
    ]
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


def option_in(rows: list[str], width: int) -> Option:
    """A description follows the label after a gap, or on a row of its own."""
    numbered = NUMBER.match(rows[0])
    labels_at = numbered.end() if numbered else indent(rows[0])
    text = unwrap([rows[0][labels_at:], *(row.strip() for row in rows[1:])], width - labels_at)
    label, *description = DESCRIPTION_BEGINS.split(text)
    return Option(label, " ".join(description), number_of(rows[0]))
