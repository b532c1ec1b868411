"""Reading Claude Code's screen."""

import re

from fleet.terminal.composer import between_rules, read_composer
from fleet.terminal.menus import Menu, read_menu
from fleet.terminal.runtime import Runtime
from fleet.terminal.screen import PaneState, Reading, Row, Screen, utf16_length

DIALOG_HINT = r"(?i)esc to (cancel|decline|close|exit|go back)|showing detailed transcript"
DIALOG_BODY = r"(?m)^╌{3}|^[ ❯]+1\. "
LONGEST_UNFOLDED = 800


class ClaudeScreen(Runtime):
    compacted = r"^\s*⎿\s+Compacted\b"
    compact_failed = r"^\s*⎿\s+(Error\b|Not enough messages to compact|Compaction cancell?ed)"
    banner = r"Claude Code v\d"
    refused_text = {
        r"(?:^|\s)@\S*\Z": "ends in @word, so Enter would pick a completion",
        r"\\\Z": "ends in a backslash, so Enter would add a line",
        r"\t": "holds a tab, which would arrive as spaces",
    }

    def read(self, screen: Screen) -> Reading:
        frame = between_rules(screen, "❯!")
        if not frame:
            return read_without_composer(screen)
        top, bottom = frame
        reading = read_composer(screen, top, bottom)
        footer = " ".join(screen.filled(bottom + 1))
        is_busy = has_tinted_prompt(screen.rows[top + 1]) or "esc to interrupt" in footer
        above = panel_above_composer(screen)
        if is_busy and re.search(DIALOG_BODY, above):
            return reading._replace(state=PaneState.DIALOG, dialog=above)
        if re.search(DIALOG_HINT, footer):
            return reading._replace(state=PaneState.DIALOG, dialog=footer)
        if is_busy:
            return reading._replace(state=PaneState.BUSY)
        if re.match(r" \S", footer):  # another CLI draws this composer, and indents its footer less
            return Reading(PaneState.UNKNOWN)
        return reading

    def menu(self, screen: Screen) -> Menu | None:
        reading = self.read(screen)
        if reading.composer:
            return None
        return read_menu(reading.dialog.splitlines(), pointer=" +❯")  # a prompt's is not indented

    def folds_to(self, composer: str, text: str) -> bool:
        placeholder = re.fullmatch(r"\[Pastedtext#\d+(?:\+(\d+)lines?)?\]", composer)
        if not placeholder:
            return False
        breaks = text.count("\n")
        would_fold = breaks > 0 or utf16_length(text) > LONGEST_UNFOLDED
        return would_fold and int(placeholder[1] or 0) == breaks


def read_without_composer(screen: Screen) -> Reading:
    last_words = " ".join(screen.filled()[-2:]).split()
    if not re.search(DIALOG_HINT, " ".join(last_words)):
        return Reading(PaneState.UNKNOWN)
    start = screen.rules[0] if screen.rules else 0
    return Reading(PaneState.DIALOG, dialog="\n".join(screen.filled(start)))


def has_tinted_prompt(row: Row) -> bool:
    """While text streams past a draft, this is the only sign of a turn."""
    if not row.text.startswith("❯"):
        return False
    return bool(row.styles[0].colour) or row.styles[0].dim


def panel_above_composer(screen: Screen) -> str:
    """A dialog that opens over a draft leaves the composer in place, below its own rule."""
    if len(screen.rules) < 3:
        return ""
    return "\n".join(screen.filled(screen.rules[-3], screen.rules[-2]))
