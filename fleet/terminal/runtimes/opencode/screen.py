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
from fleet.terminal.runtime import UNKNOWN_MODE, Runtime
from fleet.terminal.runtime.screen import ANY_TAB, LAST_MENTION
from fleet.terminal.runtimes.opencode import dialogs
from fleet.terminal.runtimes.opencode.hooks import LIMIT
from fleet.terminal.screen import (
    Cursor,
    LimitNotice,
    PaneState,
    Reading,
    Screen,
    clip,
    unwrap,
    utf16_length,
)

LOWER_EDGE = re.compile(r" *(╹▀{10,})")
MARGIN = 3  # the bar, and two spaces
TALLEST = 6  # rows of text, past which it scrolls
LONGEST_UNFOLDED = 150
WORKING = re.compile(r"esc\s+(again\s+to\s+)?interrupt|[■⬝]{8}")
RETRYING = re.compile(r"\[retrying (?:in [^\]]{1,20} )?attempt #\d+\]")
SUGGESTION = re.compile(r"(Ask anything|Run a command)(…|\.\.\.)")
ALIASES = {"/clear": "/new", "/summarize": "/compact", "/quit": "/exit", "/q": "/exit"}
COMPACTION_RULE = r"^ +─+ Compaction ─"
SUBAGENT_FOOTER = re.compile(r" +┃ .* Parent \S+  Prev ")
SUBAGENT = "A subagent's view is open. Press ↑ for its parent."
LABEL = re.compile(r"[\w-]+( auto)?")


class Box(NamedTuple):
    left: int
    right: int
    top: int  # the empty row above the text
    edge: int

    @property
    def text_rows(self) -> range:
        return range(self.top + 1, self.edge - 2)

    def holds(self, cursor: Cursor) -> bool:
        return cursor.visible and cursor.y in self.text_rows and self.left < cursor.x < self.right

    def text_at(self, screen: Screen, y: int) -> str:
        """A sidebar may share the row."""
        return clip(screen.lines[y], self.right)[self.left + MARGIN :].rstrip()


class OpenCodeScreen(Runtime):
    turn_lag = 15.0  # at its first prompt it loads its provider and tools, and looks idle meanwhile
    commands = {"compact": "/compact", "clear": "/new"}
    compacted = r"^ +▣ +Compaction · .* · [\dhm. ]+m?s$"
    banner = r"█▀▀█"
    skill_signs_with_a_menu = "/"
    refused_text = LAST_MENTION | ANY_TAB

    def read(self, screen: Screen) -> Reading:
        box = find_box(screen)
        cursor = screen.cursor
        # A picker leaves the composer drawn, and takes its cursor.
        if not box or (cursor and not box.holds(cursor)):
            dialog = dialogs.read(screen)
            if not dialog and any(map(SUBAGENT_FOOTER.match, screen.filled()[-4:])):
                return Reading.of_view(SUBAGENT)
            return Reading(PaneState.DIALOG if dialog else PaneState.UNKNOWN, dialog=dialog)
        reading = read_box(screen, box)
        is_starting = not box.text_at(screen, box.edge - 1)
        footer = " ".join(screen.filled(box.edge + 1))
        if is_starting or WORKING.search(footer):
            return reading._replace(state=PaneState.BUSY, limit_notice=limit_notice_in(footer))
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
        lines = after.transcript
        if action == "clear":
            drawn = "".join(lines)
            is_start_screen = self.banner in drawn and not re.search(r"[┃▣]", drawn)
            return (True, "the screen shows a new conversation") if is_start_screen else None
        if new_line(self.compacted, before.transcript, lines):
            return True, "the screen shows a compaction"
        if not new_line(COMPACTION_RULE, before.transcript, lines):
            return None
        # An error stands in a box below the rule. An interruption is named in the closing line.
        rule = max(y for y, line in enumerate(lines) if re.match(COMPACTION_RULE, line))
        for line in lines[rule + 1 :]:
            is_error = line.lstrip().startswith("┃") and line.strip(" ┃")
            if is_error or re.match(r" +▣ .* interrupted$", line):
                return False, line.strip(" ┃▣")
        return None

    # Modes: its agent, such as Plan, and whether it approves by itself. Its composer shows both.

    mode_flags: tuple[str, ...] = ("--agent", "--auto")

    def mode_shown(self, screen: Screen) -> str:
        box = find_box(screen)
        label, dot, _ = (box.text_at(screen, box.edge - 1) if box else "").partition(" · ")
        if not dot:
            return ""
        return label.lower() if LABEL.fullmatch(label) else UNKNOWN_MODE

    def with_mode(self, arguments: list[str], mode: str, resumes: bool) -> list[str] | None:
        """A name is shown with capitals of its own, so one that the flags give is kept."""
        if mode == UNKNOWN_MODE:
            return None
        shown, *auto = mode.split()
        agent = next((word for word in arguments if word.lower() == shown), shown)
        wanted = [["--agent", agent], *(["--auto"] for _ in auto)]
        return self.flags.setting(self.mode_flags, wanted, arguments)


def limit_notice_in(footer: str) -> LimitNotice | None:
    if not RETRYING.search(footer) or not re.search(LIMIT, footer, re.IGNORECASE):
        return None
    return LimitNotice.CONFIRMATION if "esc again" in footer else LimitNotice.RETRY


def find_box(screen: Screen) -> Box | None:
    edges = [y for y, line in enumerate(screen.lines) if LOWER_EDGE.match(line)]
    if not edges or not all(line.startswith(" ") for line in screen.filled(edges[-1] + 1)):
        return None
    edge = edges[-1]
    drawn = LOWER_EDGE.match(screen.lines[edge])
    assert drawn
    box = Box(*drawn.span(1), top=edge, edge=edge)

    def tint(y: int) -> list[str]:
        return [style.background for style in screen.rows[y].styles[box.left + 1 : box.left + 2]]

    # A past prompt and the command menu have a bar too, but the first in another colour.
    for y in reversed(range(edge)):
        has_bar = screen.lines[y].startswith("┃", box.left)
        if not has_bar or is_in_menu(screen, box, y) or tint(y) != tint(edge - 1):
            break
        box = box._replace(top=y)
    return box if box.text_rows else None


def is_in_menu(screen: Screen, box: Box, y: int) -> bool:
    line = clip(screen.lines[y], box.right)
    return bool(re.fullmatch(r"┃ \S.*┃", line[box.left :]))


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
    # Enter runs the menu's first row, which is `/review` when there is nothing to compact.
    is_offered = screen.lines[menu_top].split()[1:2] == [ALIASES.get(composer, composer)]
    return Reading(
        PaneState.DRAFT if composer or typed_width else PaneState.READY,
        composer,
        transcript=tuple(filter(None, above)),
        clipped=len(lines) >= TALLEST,
        menu_astray=is_bare_command and not is_offered,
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
