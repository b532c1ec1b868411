"""A screen for a bug report: all that a runtime reads it by, with what is private blotted out."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from fleet.terminal import secrets
from fleet.terminal.screen import ESCAPE

if TYPE_CHECKING:
    from fleet.terminal.tmux import Pane

BLOT = "x"
ADDRESS = r"[\w.+-]{1,64}@[\w-]+\.[\w.-]+"
HOME_FOLDER = r"(?<=/home/)[\w.-]+|(?<=/Users/)[\w.-]+"
WRAP = re.compile(r"[ │┃]*+\n[ │┃]*+")
LINK = re.compile(r"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")


class ScreenReport(TypedDict):
    """What `fleet screen` reads. The command, which may be any wrapper, is for people."""

    runtime: str
    title: str
    command: str
    cursor: str
    capture: str


def report_of(runtime: str, pane: "Pane") -> ScreenReport:
    fields = pane.fields
    return ScreenReport(
        runtime=runtime,
        title=blotted(fields["pane_title"]),
        command=fields["pane_current_command"],
        cursor=f"{fields['cursor_x']},{fields['cursor_y']},{fields['cursor_flag']}",
        capture=blotted(pane.capture),
    )


def blotted(capture: str) -> str:
    """Every character keeps its place and its style, so the screen reads as before."""
    capture = LINK.sub("", capture)  # its address is not shown, and may be private too
    shown = outside(re.compile(ESCAPE), capture, list(range(len(capture))))
    unwrapped = outside(WRAP, text_at(capture, shown), shown)
    characters = list(capture)
    for places in (shown, unwrapped):
        for start, end in private_spans(text_at(capture, places)):
            for place in places[start:end]:
                if capture[place].isascii() and capture[place].isalnum():
                    characters[place] = BLOT
    return "".join(characters)


def text_at(capture: str, places: list[int]) -> str:
    return "".join(capture[place] for place in places)


def outside(pattern: re.Pattern[str], text: str, places: list[int]) -> list[int]:
    """`places` has one for each character of the text. Those of a match are left out."""
    matched = {index for match in pattern.finditer(text) for index in range(*match.span())}
    return [place for index, place in enumerate(places) if index not in matched]


def private_spans(text: str) -> Iterator[tuple[int, int]]:
    yield from secrets.spans(text)
    own_home = re.escape(str(Path.home())) + r"\b"
    for match in re.finditer(f"{ADDRESS}|{HOME_FOLDER}|{own_home}", text):
        yield match.span()
