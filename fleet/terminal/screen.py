"""A captured pane as styled text, and what a runtime makes of it."""

import re
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

ESCAPE = r"\x1b\[([\d;:]*)m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x0e\x0f]"
TIMER_OR_SPINNER = r"\((?:\d+[hms] ?)+|^[●⏺•◦✻✽✶✳✢·*]|[\u2800-\u28ff]"


class PaneState(StrEnum):
    READY = "ready"
    BUSY = "busy"
    DRAFT = "draft"
    DIALOG = "dialog"
    COPY_MODE = "copy-mode"
    EXITED = "exited"
    GONE = "gone"
    UNKNOWN = "unknown"


class Style(NamedTuple):
    """Colours are SGR parameters as written, such as `38;5;248`; empty means the default."""

    colour: str = ""
    background: str = ""
    bold: bool = False
    dim: bool = False
    inverse: bool = False

    @property
    def grey(self) -> bool:
        numbers = [int(number) for number in re.findall(r"\d+", self.colour)]
        if len(numbers) == 5:
            return max(numbers[2:]) - min(numbers[2:]) < 20 and 60 < numbers[2] < 200
        return numbers in ([90], [38, 5, 8]) or (len(numbers) == 3 and 237 < numbers[2] < 252)

    def after(self, parameters: str) -> "Style":
        colour, background, bold, dim, inverse = self
        for code in re.findall(r"[345]8;5;\d+|[345]8;2;\d+;\d+;\d+|[\d:]+", parameters or "0"):
            number = int(re.split("[;:]", code)[0][:3] or 0)
            if number == 0:
                colour, background, bold, dim, inverse = Style()
            elif number in (1, 2, 22):
                bold, dim = (
                    (bold or number == 1, dim or number == 2) if number < 3 else (False,) * 2
                )
            elif number in (7, 27):
                inverse = number == 7
            elif 30 <= number <= 39 or 90 <= number <= 97:
                colour = "" if number == 39 else code
            elif 40 <= number <= 49 or 100 <= number <= 107:
                background = "" if number == 49 else code
        return Style(colour, background, bold, dim, inverse)


class Row(NamedTuple):
    text: str
    styles: list[Style]  # one for each character


class Cursor(NamedTuple):
    x: int
    y: int
    visible: bool


class Screen:
    """The output of `capture-pane -e`, with what tmux knows about the pane."""

    def __init__(self, capture: str, title: str = "", cursor: Cursor | None = None) -> None:
        self.capture, self.title, self.cursor = capture, title, cursor

    @cached_property
    def rows(self) -> list[Row]:
        rows, style = [], Style()  # attributes carry over from one line to the next
        for line in re.split(r"\r\n?|\n", self.capture):
            text, styles = "", []
            for index, piece in enumerate(re.split(ESCAPE, line)):
                if index % 2 == 0:
                    text += piece
                    styles += [style] * len(piece)
                elif piece is not None:
                    style = style.after(piece)
            rows.append(Row(text, styles))
        return rows

    @cached_property
    def lines(self) -> list[str]:
        return [row.text.rstrip() for row in self.rows]

    @cached_property
    def rules(self) -> list[int]:
        """The rows that are a horizontal rule from the left edge, with or without a label."""
        return [y for y, line in enumerate(self.lines) if line[:3] == "───" and line[-1] == "─"]

    def filled(self, start: int = 0, stop: int | None = None) -> list[str]:
        return [line for line in self.lines[start:stop] if line]


class Reading(NamedTuple):
    state: PaneState
    composer: str = ""
    dialog: str = ""
    transcript: tuple[str, ...] = ()  # the lines above the composer
    clipped: bool = False  # the composer has scrolled, and shows only its end
    menu_astray: bool = False  # Enter could run another command than the one in the composer

    @property
    def fingerprint(self) -> str:
        """Equal for two readings that an operator would call the same screen."""
        import hashlib

        dialog = re.sub(TIMER_OR_SPINNER, "", self.dialog, flags=re.MULTILINE).split()
        return hashlib.sha256(repr((str(self.state), self.composer, dialog)).encode()).hexdigest()[
            :16
        ]


def squeeze(text: str) -> str:
    """Text without its white space, which wrapping adds and removes at will."""
    return "".join(text.split())


def unwrap(lines: list[str], width: int) -> str:
    """Join the rows of a composer: by a space where the next word could not have fitted."""
    text = lines[0]
    for before, line in zip(lines, lines[1:], strict=False):  # noqa: RUF007
        wrapped = line and len(before) + 1 + len(line.split(" ")[0]) > width
        text += (" " if wrapped else "\n") + line
    return text.rstrip(" ")


def utf16_length(text: str) -> int:
    """The length of a text as a program in JavaScript counts it."""
    return len(text.encode("utf-16-le")) // 2
