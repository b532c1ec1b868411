"""A captured pane as styled text, and what a runtime makes of it."""

import re
from enum import StrEnum
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

ESCAPE = r"\x1b\[([\d;:]*)m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x0e\x0f]"
SGR_CODE = r"[345]8;5;\d+|[345]8;2;\d+;\d+;\d+|[\d:]+"
SGR_CHANGES: dict[int, dict[str, Any]] = {
    1: {"bold": True},
    2: {"dim": True},
    22: {"bold": False, "dim": False},
    7: {"inverse": True},
    27: {"inverse": False},
    39: {"colour": ""},
    49: {"background": ""},
}
TIMER_OR_SPINNER = r"\((?:\d+[hms] ?)+|^[●⏺•◦✻✽✶✳✢·*]|[\u2800-\u28ff]"


class PaneState(StrEnum):
    READY = "ready"
    BUSY = "busy"
    DRAFT = "draft"
    DIALOG = "dialog"
    OTHER_VIEW = "other-view"  # keys would go to a subagent, another conversation or a shell
    COPY_MODE = "copy-mode"
    EXITED = "exited"
    GONE = "gone"
    UNKNOWN = "unknown"


IDLE = (PaneState.READY, PaneState.DRAFT)


class LimitNotice(StrEnum):
    """What a runtime shows at a usage limit. Escape closes each, and spends nothing."""

    COUNTDOWN = "countdown"  # under its composer: it will go on by itself after the reset
    MENU = "menu"  # a dialog, which stays until a key is pressed
    RETRY = "retry"  # in a turn that stays open: it keeps trying by itself
    CONFIRMATION = "confirmation"  # the same after one Escape, where it asks for a second


class Style(NamedTuple):
    """Colours are SGR parameters as written, such as `38;5;248`; empty means the default."""

    colour: str = ""
    background: str = ""
    bold: bool = False
    dim: bool = False
    inverse: bool = False

    @property
    def grey(self) -> bool:
        match [int(number) for number in re.findall(r"\d+", self.colour)]:
            case [_, _, red, green, blue]:
                return max(red, green, blue) - min(red, green, blue) < 20 and 60 < red < 200
            case [_, _, index]:
                return index == 8 or 237 < index < 252
            case numbers:
                return numbers == [90]


@lru_cache(maxsize=1024)
def style_after(style: Style, parameters: str) -> Style:
    for code in re.findall(SGR_CODE, parameters or "0"):
        number = int(re.split("[;:]", code)[0][:3] or 0)
        if number == 0:
            style = Style()
        elif number in SGR_CHANGES:
            style = style._replace(**SGR_CHANGES[number])
        elif 30 <= number <= 38 or 90 <= number <= 97:
            style = style._replace(colour=code)
        elif 40 <= number <= 48 or 100 <= number <= 107:
            style = style._replace(background=code)
    return style


class Row(NamedTuple):
    text: str
    styles: list[Style]  # one for each character


@lru_cache(maxsize=4096)  # most rows of a busy pane are as they were at the last look
def styled(line: str, style: Style) -> tuple[Row, Style]:
    """A line that begins in this style, and the style in which it ends."""
    text = ""
    styles: list[Style] = []
    for index, piece in enumerate(re.split(ESCAPE, line)):
        is_text = index % 2 == 0  # between the texts stand the escapes' parameters
        if is_text:
            text += piece
            styles += [style] * len(piece)
        elif piece is not None:
            style = style_after(style, piece)
    return Row(text, styles), style


class Cursor(NamedTuple):
    x: int
    y: int
    visible: bool


class Screen:
    """The output of `capture-pane -e`, with what tmux knows about the pane."""

    def __init__(self, capture: str, title: str = "", cursor: Cursor | None = None) -> None:
        self.capture = capture
        self.title = title
        self.cursor = cursor

    @cached_property
    def rows(self) -> list[Row]:
        rows = []
        style = Style()  # attributes carry over from one line to the next
        for line in re.split(r"\r\n?|\n", self.capture):
            row, style = styled(line, style)
            rows.append(row)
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

    def columns(self, start: int, stop: int) -> "Screen":
        """One side of a screen that its program has split, as a screen of its own."""
        cursor = self.cursor and self.cursor._replace(x=self.cursor.x - start)
        part = Screen(self.capture, self.title, cursor)
        part.rows = []
        for text, styles in self.rows:
            kept = slice(len(clip(text, start)), len(clip(text, stop)))
            part.rows.append(Row(text[kept], styles[kept]))
        return part


class Reading(NamedTuple):
    state: PaneState
    composer: str = ""
    dialog: str = ""
    transcript: tuple[str, ...] = ()  # the lines above the composer
    clipped: bool = False  # the composer has scrolled, and shows only its end
    menu_astray: bool = False  # Enter could run another command than the one in the composer
    limit_notice: LimitNotice | None = None
    view: str = ""  # what is open in the place of its own conversation, and how to leave that

    @classmethod
    def of_view(cls, view: str) -> "Reading":
        return cls(PaneState.OTHER_VIEW, view=view)

    @property
    def fingerprint(self) -> str:
        """Equal for two readings that an operator would call the same screen."""
        import hashlib

        dialog = re.sub(TIMER_OR_SPINNER, "", self.dialog, flags=re.MULTILINE).split()
        essence = repr((str(self.state), self.composer, dialog)) + (self.limit_notice or "")
        return hashlib.sha256(essence.encode()).hexdigest()[:16]


def squeeze(text: str) -> str:
    """Text without its white space, which wrapping adds and removes at will."""
    return "".join(text.split())


def unwrap(lines: list[str], width: int) -> str:
    """Join the rows of a composer: by a space where the next word could not have fitted."""
    text = lines[0]
    for before, line in pairwise(lines):
        first_word = line.partition(" ")[0]
        was_wrapped = bool(line) and len(before) + 1 + len(first_word) > width
        text += " " if was_wrapped else "\n"
        text += line
    return text.rstrip(" ")


def utf16_length(text: str) -> int:
    """The length of a text as a program in JavaScript counts it."""
    return len(text.encode("utf-16-le")) // 2


def width_of(text: str) -> int:
    from wcwidth import wcwidth

    return sum(max(0, wcwidth(character)) for character in text)


def clip(text: str, columns: int) -> str:
    """As much of a row as stands in its first columns. A wide character takes two."""
    if text.isascii():
        return text[:columns]
    from wcwidth import wcwidth

    for index, character in enumerate(text):
        columns -= max(0, wcwidth(character))
        if columns < 0:
            return text[:index]
    return text
