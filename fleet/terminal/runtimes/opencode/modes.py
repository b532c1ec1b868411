"""OpenCode's agent, such as Plan, and whether it approves by itself. Its composer shows both."""

import re

from fleet.terminal.runtime import UNKNOWN_MODE, Runtime
from fleet.terminal.runtimes.opencode.screen import find_box
from fleet.terminal.screen import Screen

LABEL = re.compile(r"[\w-]+( auto)?")


class OpenCodeModes(Runtime):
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
