"""Copilot CLI's mode and its approval, which its footer shows while it is idle."""

import re

from fleet.terminal.composer import between_rules
from fleet.terminal.runtime import Runtime
from fleet.terminal.screen import Screen

LABEL = re.compile(r"(?:^ |· )((?:Interactive|Plan|Autopilot) · [A-Z][\w ]+?) · ")
MODE = ("--mode", "--plan", "--autopilot")
ALLOW_ALL = ("--allow-all", "--yolo")
ALLOW_EACH = ("--allow-all-tools", "--allow-all-paths", "--allow-all-urls")
ASSISTED = "--assisted-approval"


class CopilotModes(Runtime):
    mode_flags: tuple[str, ...] = (*MODE, *ALLOW_ALL, ASSISTED)

    def mode_shown(self, screen: Screen) -> str:
        frame = between_rules(screen, "❯!")
        label = LABEL.search("".join(screen.filled(frame[1] + 1)[:1])) if frame else None
        return label[1] if label else ""

    def with_mode(self, arguments: list[str], mode: str, resumes: bool) -> list[str] | None:
        kind, _, approval = mode.lower().partition(" · ")
        allowed_all = any(flag in arguments for flag in ALLOW_ALL)
        allowed_all |= all(flag in arguments for flag in ALLOW_EACH)
        if approval == "manual approval":
            dropped = (*self.mode_flags, *(ALLOW_EACH if allowed_all else ()))
            return self.flags.setting(dropped, [["--mode", kind]], arguments)
        if approval == "allow all":
            allowing = [] if allowed_all else [["--allow-all"]]
            return self.flags.setting((*MODE, ASSISTED), [["--mode", kind], *allowing], arguments)
        if approval.startswith("assisted"):
            return self.flags.setting(MODE, [["--mode", kind], [ASSISTED]], arguments)
        return None
