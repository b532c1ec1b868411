"""Reading OpenCode's screen. Its composer is a box with a bar on the left and a thin lower edge.

┃
┃  the draft
┃
┃  Build · the model
╹▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀
"""

import re
from typing import NamedTuple

from fleet.terminal.composer import new_line
from fleet.terminal.menus import Menu
from fleet.terminal.runtime import Runtime
from fleet.terminal.runtimes.opencode import dialogs
from fleet.terminal.screen import PaneState, Reading, Screen, clip, unwrap, utf16_length

LOWER_EDGE = re.compile(r" *(╹▀{10,})")
MARGIN = 3  # the bar, and two spaces
TALLEST = 6  # rows of text, past which it scrolls
LONGEST_UNFOLDED = 150
WORKING = re.compile(r"esc\s+(again\s+to\s+)?interrupt|[■⬝]{8}")
SUGGESTION = re.compile(r"(Ask anything|Run a command)(…|\.\.\.)")
ALIASES = {"/clear": "/new", "/summarize": "/compact", "/quit": "/exit", "/q": "/exit"}
COMPACTION_RULE = r"^ +─+ Compaction ─"


class Box(NamedTuple):
    left: int
    right: int
    top: int  # the empty row above the text
    edge: int

    @property
    def text_rows(self) -> range:
        return range(self.top + 1, self.edge - 2)

    def text_at(self, screen: Screen, y: int) -> str:
        """A sidebar may share the row."""
        return clip(screen.lines[y], self.right)[self.left + MARGIN :].rstrip()


class OpenCodeScreen(Runtime):
    turn_lag = 15.0  # at its first prompt it loads its provider and tools, and looks idle meanwhile
    commands = {"compact": "/compact", "clear": "/new"}
    compacted = r"^ +▣ +Compaction · .* · [\dhm. ]+m?s$"
    banner = r"█▀▀█"
    skill_signs_with_a_menu = "/"
    refused_text = {
        r"(?:^|\s)@\S*\Z": "ends in @word, so Enter would pick a completion",
        r"\t": "holds a tab, which would arrive as spaces",
    }

    def read(self, screen: Screen) -> Reading:
        box = find_box(screen)
        if not box or not has_cursor(screen, box):
            dialog = dialogs.read(screen)
            return Reading(PaneState.DIALOG if dialog else PaneState.UNKNOWN, dialog=dialog)
        reading = read_box(screen, box)
        is_working = WORKING.search(" ".join(screen.filled(box.edge + 1)))
        if is_working or is_starting(screen, box):
            return reading._replace(state=PaneState.BUSY)
        return reading

    def menu(self, screen: Screen) -> Menu | None:
        return dialogs.menu(self.read(screen).dialog)

    def folds_to(self, composer: str, text: str) -> bool:
        lines = text.strip().count("\n") + 1
        would_fold = lines > 2 or utf16_length(text.strip()) > LONGEST_UNFOLDED
        return would_fold and composer == f"[Pasted~{lines}lines]"

    def outcome(self, action: str, before: Reading, after: Reading) -> tuple[bool, str] | None:
        if after.state != PaneState.READY:
            return None
        if action == "clear":
            return self.outcome_of_clear(after)
        if new_line(self.compacted, before.transcript, after.transcript):
            return True, "the screen shows a compaction"
        return failure_of_compaction(before.transcript, after.transcript)

    def outcome_of_clear(self, after: Reading) -> tuple[bool, str] | None:
        """Only the start screen has the logo and nothing else."""
        drawn = "".join(after.transcript)
        if self.banner in drawn and not re.search(r"[┃▣]", drawn):
            return True, "the screen shows a new conversation"
        return None


def failure_of_compaction(
    before: tuple[str, ...], after: tuple[str, ...]
) -> tuple[bool, str] | None:
    """An error stands in a box below the rule. An interruption is named in the closing line."""
    if not new_line(COMPACTION_RULE, before, after):
        return None
    rule = max(y for y, line in enumerate(after) if re.match(COMPACTION_RULE, line))
    for line in after[rule + 1 :]:
        is_error = line.lstrip().startswith("┃") and line.strip(" ┃")
        if is_error or re.match(r" +▣ .* interrupted$", line):
            return False, line.strip(" ┃▣")
    return None


def find_box(screen: Screen) -> Box | None:
    edges = [y for y, line in enumerate(screen.lines) if LOWER_EDGE.match(line)]
    if not edges or not all(line.startswith(" ") for line in screen.filled(edges[-1] + 1)):
        return None
    edge = edges[-1]
    drawn = LOWER_EDGE.match(screen.lines[edge])
    assert drawn
    box = Box(*drawn.span(1), top=edge, edge=edge)
    while box.top > 0 and is_in_box(screen, box, box.top - 1):
        box = box._replace(top=box.top - 1)
    return box if box.text_rows else None


def is_in_box(screen: Screen, box: Box, y: int) -> bool:
    """A past prompt and the command menu have a bar too, but the first in another colour."""
    if screen.lines[y][box.left : box.left + 1] != "┃" or is_in_menu(screen, box, y):
        return False
    return backgrounds(screen, box, y) == backgrounds(screen, box, box.edge - 1)


def backgrounds(screen: Screen, box: Box, y: int) -> list[str]:
    return [style.background for style in screen.rows[y].styles[box.left + 1 : box.left + 2]]


def is_in_menu(screen: Screen, box: Box, y: int) -> bool:
    line = clip(screen.lines[y], box.right)
    return bool(re.fullmatch(r"┃ \S.*┃", line[box.left :]))


def has_cursor(screen: Screen, box: Box) -> bool:
    """A picker leaves the composer drawn, and takes its cursor."""
    cursor = screen.cursor
    return cursor is None or (cursor.visible and cursor.y in box.text_rows)


def is_starting(screen: Screen, box: Box) -> bool:
    return not box.text_at(screen, box.edge - 1)


def read_box(screen: Screen, box: Box) -> Reading:
    lines = [box.text_at(screen, y) for y in box.text_rows]
    composer = unwrap(lines, box.right - box.left - MARGIN - 3)
    if shows_suggestion(screen, box):
        composer = ""
    if box.text_at(screen, box.edge - 1) == "Shell":
        composer = f"!{composer}"
    menu_top = box.top
    while menu_top > 0 and is_in_menu(screen, box, menu_top - 1):
        menu_top -= 1
    above = [clip(line, box.right).rstrip() for line in screen.lines[:menu_top]]
    typed_width = screen.cursor.x - box.left - MARGIN if screen.cursor else len(composer)
    is_bare_command = composer.startswith("/") and typed_width <= len(composer.split()[0])
    return Reading(
        PaneState.DRAFT if composer or typed_width else PaneState.READY,
        composer,
        transcript=tuple(filter(None, above)),
        clipped=len(lines) >= TALLEST,
        menu_astray=is_bare_command and not is_offered(composer, screen.lines[menu_top]),
    )


def shows_suggestion(screen: Screen, box: Box) -> bool:
    """It has the muted colour of the dot in the model's row."""
    y = box.text_rows[0]
    x = box.left + MARGIN
    if not SUGGESTION.match(screen.lines[y], x):
        return False
    model = screen.rows[box.edge - 1]
    dot = model.text.find("·")
    return dot < 0 or screen.rows[y].styles[x].colour == model.styles[dot].colour


def is_offered(command: str, first_row: str) -> bool:
    """Enter runs the menu's first row, which is `/review` when there is nothing to compact."""
    return first_row.split()[1:2] == [ALIASES.get(command, command)]
