"""Reading Codex's screen."""

import re

from fleet.terminal.composer import between_rules, read_composer
from fleet.terminal.menus import Menu, read_menu
from fleet.terminal.runtime import Runtime
from fleet.terminal.screen import PaneState, Reading, Screen


class CodexScreen(Runtime):
    compacted = r"^• Context compacted"
    compact_failed = r"^■ "
    banner = r"OpenAI Codex"

    def read(self, screen: Screen) -> Reading:
        frame = between_rules(screen, "›!")
        if "Action Required" in screen.title or (not frame and ends_in_key_hint(screen)):
            return Reading(PaneState.DIALOG, dialog="\n".join(screen.filled()))
        cursor_is_hidden = screen.cursor is not None and not screen.cursor.visible
        if not frame or cursor_is_hidden:
            return Reading(PaneState.UNKNOWN)
        top, bottom = frame
        reading = read_composer(screen, top, bottom)
        footer = " ".join(screen.filled(bottom + 1))
        if is_starting(reading, footer) or is_working(screen.title, reading, footer):
            return reading._replace(state=PaneState.BUSY)
        return reading

    def menu(self, screen: Screen) -> Menu | None:
        """A dialog has no frame. It begins below the last thing that the agent said."""
        lines = self.read(screen).dialog.splitlines()
        said = [y for y, line in enumerate(lines) if line.startswith(tuple("•■✗"))]
        start = max(said, default=-1) + 1
        return read_menu(lines[start:], pointer=r"›(?= +\d+\. )")

    def began_afresh(self, before: tuple[str, ...], after: tuple[str, ...]) -> bool:
        """Its logo can fill more rows than a short conversation did."""
        has_banner = any(re.search(self.banner, line) for line in after)
        has_messages = any(line.startswith(("› ", "• ")) for line in after)
        return (has_banner and not has_messages) or super().began_afresh(before, after)

    def folds_to(self, composer: str, text: str) -> bool:
        return composer == f"[PastedContent{len(text)}chars]"


def ends_in_key_hint(screen: Screen) -> bool:
    return bool(re.search(r"(?i)\b(enter|esc)\b", " ".join(screen.filled()[-2:])))


def is_starting(reading: Reading, footer: str) -> bool:
    """The composer is drawn before the session exists, and a startup dialog may still come."""
    has_spoken = any(line.startswith("•") for line in reading.transcript)
    return footer.strip() == "? for shortcuts" and not has_spoken


def is_working(title: str, reading: Reading, footer: str) -> bool:
    if "esc to interrupt" in footer:
        return True
    if title:
        return bool(re.match(r"[\u2800-\u28ff]", title))  # a spinner
    status_lines = [line for line in reading.transcript[-3:] if line[0] in "•◦"]
    return any("• esc to interrupt)" in line for line in status_lines)
