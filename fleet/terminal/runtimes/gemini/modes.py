"""Gemini CLI's approval modes, which it shows above its composer."""

import re

from fleet.terminal.runtime import Runtime
from fleet.terminal.screen import Screen

LABELS = {
    r" Shift\+Tab to ": "default",
    r" auto-accept edits\b": "auto_edit",
    r" plan\b": "plan",
    r" YOLO\b": "yolo",
}


class GeminiModes(Runtime):
    mode_flags: tuple[str, ...] = ("--approval-mode", "-y", "--yolo")

    def mode_shown(self, screen: Screen) -> str:
        below = screen.filled(screen.rules[-1] + 1) if screen.rules else []
        line = "".join(below[:1])
        return next((mode for label, mode in LABELS.items() if re.match(label, line)), "")

    def with_mode(self, arguments: list[str], mode: str, resumes: bool) -> list[str] | None:
        if mode not in LABELS.values():
            return None
        flag = ["--yolo"] if mode == "yolo" else ["--approval-mode", mode]
        return self.flags.setting(self.mode_flags, [flag], arguments)
