"""A screen for a bug report: all that a runtime reads it by, with what is private blotted out."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from fleet.terminal import secrets
from fleet.terminal.secrets import masker

if TYPE_CHECKING:
    from fleet.terminal.tmux import Pane

BLOT = "x"
ADDRESS = r"[\w.+-]{1,64}@[\w-]+\.[\w.-]+"
HOME_FOLDER = r"(?<=/home/)[\w.-]+|(?<=/Users/)[\w.-]+"
WRAP = re.compile(r"[ │┃]*+\n[ │┃]*+")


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
    return masker.blotted(capture, private_in_rows, "(?P<hidden>[A-Za-z0-9])", BLOT)


def private_in_rows(shown: str) -> list[tuple[int, int]]:
    return [*private_spans(shown), *secrets.ignoring(WRAP, shown, private_spans)]


def private_spans(text: str) -> Iterator[tuple[int, int]]:
    yield from secrets.spans(text)
    own_home = re.escape(str(Path.home())) + r"\b"
    for match in re.finditer(f"{ADDRESS}|{HOME_FOLDER}|{own_home}", text):
        yield match.span()
