"""Claude Code's permission modes, which its footer shows."""

import re

from fleet.terminal.composer import between_rules
from fleet.terminal.runtime import UNKNOWN_MODE, Json, Runtime
from fleet.terminal.screen import Screen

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


class ClaudeModes(Runtime):
    mode_flags: tuple[str, ...] = ("--permission-mode", BYPASS)

    def report(self, hook: str, payload: Json) -> Json:
        mode = payload.get("permission_mode")
        return super().report(hook, payload) | {"mode": mode if mode in MODES.values() else ""}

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
