"""Reading Claude Code's screen, and the permission mode that its footer shows."""

import re
from typing import TYPE_CHECKING

from fleet.terminal.composer import MARGIN, between_rules, read_composer
from fleet.terminal.menus import Menu, read_menu
from fleet.terminal.runtime import UNKNOWN_MODE, Runtime
from fleet.terminal.runtime.screen import ANY_TAB, LAST_BACKSLASH, LAST_MENTION
from fleet.terminal.runtimes.claude import limits, views
from fleet.terminal.screen import LimitNotice, PaneState, Reading, Screen, utf16_length

if TYPE_CHECKING:
    from fleet.terminal.processes import Process

DIALOG_HINT = r"(?i)esc to (cancel|decline|close|exit|go back)|showing detailed transcript"
DIALOG_BODY = r"(?m)^╌{3}|^[ ❯]+1\. "
LONGEST_UNFOLDED = 800
LABEL = re.compile(r" +(?:-- \w+ -- +)?(?:⏸|⏵⏵) (.+?) on\b")
MODES = {
    "manual mode": "default",
    "accept edits": "acceptEdits",
    "plan mode": "plan",
    "auto mode": "auto",
    "don't ask": "dontAsk",
    "bypass permissions": "bypassPermissions",
}
BYPASS = "--dangerously-skip-permissions"
OFFER_BYPASS = "--allow-dangerously-skip-permissions"


class ClaudeScreen(Runtime):
    compacted = r"^\s*⎿\s+Compacted\b"
    compact_failed = r"^\s*⎿\s+(Error\b|Not enough messages to compact|Compaction cancell?ed)"
    banner = r"Claude Code v\d"
    refused_text = LAST_MENTION | LAST_BACKSLASH | ANY_TAB

    def read(self, screen: Screen) -> Reading:
        frame = between_rules(screen, "❯!")
        if not frame:
            if menu := limits.limit_menu(screen):
                return Reading(PaneState.DIALOG, dialog=menu, limit_notice=LimitNotice.MENU)
            last_words = " ".join(screen.filled()[-2:]).split()
            if not re.search(DIALOG_HINT, " ".join(last_words)):
                view = views.view_without_composer(screen)
                return Reading.of_view(view) if view else Reading(PaneState.UNKNOWN)
            start = screen.rules[0] if screen.rules else 0
            return Reading(PaneState.DIALOG, dialog="\n".join(screen.filled(start)))

        top, bottom = frame
        reading = read_composer(screen, top, bottom)
        footer = " ".join(screen.filled(bottom + 1))
        if (rest := limits.without_countdown(footer)) is not None:
            reading, footer = reading._replace(limit_notice=LimitNotice.COUNTDOWN), f"  {rest}"
        # While text streams past a draft, a tinted prompt is the only sign of a turn.
        text, styles = screen.rows[top + 1]
        is_tinted = text.startswith("❯") and (styles[0].colour or styles[0].dim)
        is_busy = is_tinted or "esc to interrupt" in footer
        # A dialog that opens over a draft leaves the composer in place, below its own rule.
        above = "\n".join(screen.filled(screen.rules[-3], top)) if len(screen.rules) > 2 else ""
        if is_busy and re.search(DIALOG_BODY, above):
            return reading._replace(state=PaneState.DIALOG, dialog=above)
        if re.search(DIALOG_HINT, footer):
            return reading._replace(state=PaneState.DIALOG, dialog=footer)
        placeholder = "" if reading.composer else text[MARGIN:]
        if view := views.view_of_composer(placeholder, screen.filled(bottom + 1)):
            return Reading.of_view(view)
        if is_busy:
            return reading._replace(state=PaneState.BUSY)
        if re.match(r" \S", footer):  # another CLI draws this composer, and indents its footer less
            return Reading(PaneState.UNKNOWN)
        return reading

    def lookalike_view(self, screen: Screen, process: "Process", transcript_path: str) -> str:
        if not self.hosted_variable:
            return ""
        sessions = self.user_folder(process.environment()) / "sessions"
        is_other = views.shows_other_session(screen, sessions, process.pid)
        return views.OTHER_SESSION if is_other else ""

    def menu(self, screen: Screen) -> Menu | None:
        reading = self.read(screen)
        if reading.composer:
            return None
        return read_menu(reading.dialog.splitlines(), pointer=" +❯")  # a prompt's is not indented

    own_words_option = r"Type (something|here)\b"

    def dialog_field(self, screen: Screen) -> str | None:
        """The option itself is the field. The cursor then leaves the pointer for its text."""
        menu, cursor = self.menu(screen), screen.cursor
        if not menu or not cursor:
            return None
        pointers = [y for y, line in enumerate(screen.lines) if re.match(r" +❯ ", line)]
        if cursor.y < pointers[-1] or cursor.x <= screen.lines[pointers[-1]].index("❯") + 1:
            return None
        option = menu.options[menu.pointed_at]
        at_its_start = cursor.y == pointers[-1] and screen.lines[cursor.y][cursor.x :].startswith(
            option.label
        )
        if at_its_start and re.match(self.own_words_option, option.label):
            return ""
        return f"{option.label} {option.description}"

    def folds_to(self, composer: str, text: str) -> bool:
        placeholder = re.fullmatch(r"\[Pastedtext#\d+(?:\+(\d+)lines?)?\]", composer)
        if not placeholder:
            return False
        breaks = text.count("\n")
        would_fold = breaks > 0 or utf16_length(text) > LONGEST_UNFOLDED
        return would_fold and int(placeholder[1] or 0) == breaks

    # Modes

    mode_flags: tuple[str, ...] = ("--permission-mode", BYPASS)

    def mode_shown(self, screen: Screen) -> str:
        frame = between_rules(screen, "❯!")
        footer = screen.filled(frame[1] + 1) if frame else []
        for line in reversed(footer):  # a status line of the user's stands above it
            label = LABEL.match(line)
            if label:
                return MODES.get(label[1], UNKNOWN_MODE)
        # Older versions have no label for the default.
        return "default" if footer and footer[-1].startswith("  ? for shortcuts") else ""

    def with_mode(self, arguments: list[str], mode: str, resumes: bool) -> list[str] | None:
        if mode not in MODES.values():
            return None
        if mode == "bypassPermissions" and BYPASS in arguments:
            return self.flags.setting(self.mode_flags, [[BYPASS]], arguments)
        arguments = [OFFER_BYPASS if word == BYPASS else word for word in arguments]
        return self.flags.setting(self.mode_flags, [["--permission-mode", mode]], arguments)
