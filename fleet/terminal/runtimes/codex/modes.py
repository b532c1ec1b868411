"""Codex's permissions and its plan mode. Its screen does not show them, but its transcript does."""

import json
import mmap
import re
from contextlib import suppress
from typing import Any

from fleet.terminal.runtime import AS_STARTED, UNKNOWN_MODE, Json, Runtime
from fleet.terminal.screen import Screen

PLAN = "plan"
SETTINGS = b'"type":"thread_settings_applied"'
WORD = re.compile(r"[\w:.-]+")


class CodexModes(Runtime):
    mode_flags: tuple[str, ...] = (
        *("-s", "--sandbox", "-a", "--ask-for-approval", "--approve-for-me", "--full-auto"),
        *("--dangerously-bypass-approvals-and-sandbox", "--yolo"),
    )
    mode_file = r"/rollout-[^/]+\.jsonl$"

    def mode_shown(self, screen: Screen) -> str:
        """Before its first turn it has no transcript. A model could print this line, too."""
        lines = screen.filled()
        was_chosen = any(line.startswith("• Permission selection requested") for line in lines)
        return UNKNOWN_MODE if was_chosen or "Plan mode (" in "".join(lines[-1:]) else ""

    def mode_written(self, transcript_path: str) -> str:
        settings = last_settings(transcript_path)
        if not settings:
            return ""
        words: list[Any] = [AS_STARTED]
        if settings.get("active_permission_profile"):
            profile = settings["active_permission_profile"].get("id")
            words = [profile, settings.get("approval_policy"), settings.get("approvals_reviewer")]
        if settings.get("collaboration_mode", {}).get("mode") == PLAN:
            words.append(PLAN)
        is_plain = all(isinstance(word, str) and WORD.fullmatch(word) for word in words)
        return " ".join(words) if is_plain else UNKNOWN_MODE

    def with_mode(self, arguments: list[str], mode: str, resumes: bool) -> list[str] | None:
        """A resumed conversation keeps its own plan mode. No flag gives that to a new one."""
        match (mode.removesuffix(f" {PLAN}") if resumes else mode).split():
            case [word] if word == AS_STARTED:
                return arguments
            case [profile, approval, reviewer]:
                return [
                    *("-c", f"default_permissions={profile}"),
                    *("-c", f"approvals_reviewer={reviewer}"),
                    *("-c", f"approval_policy={approval}"),
                    *self.flags.without(self.mode_flags, without_ours(arguments)),
                ]
        return None


def without_ours(arguments: list[str]) -> list[str]:
    """A `sandbox_mode` on the command line would outrank the profile."""
    keys = ("sandbox_mode=", "default_permissions=", "approvals_reviewer=", "approval_policy=")
    kept: list[str] = []
    for word in arguments:
        if kept[-1:] in (["-c"], ["--config"]) and word.startswith(keys):
            kept.pop()
        elif not word.removeprefix("--config=").startswith(keys):
            kept.append(word)
    return kept


def last_settings(path: str) -> Json:
    """They may stand any way back, since they are written when they change."""
    with (
        suppress(OSError, ValueError, KeyError),
        open(path, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text,
    ):
        at = text.rfind(SETTINGS, 0, text.rfind(b"\n"))
        if at >= 0:
            line = text[text.rfind(b"\n", 0, at) + 1 : text.find(b"\n", at)]
            settings: Json = json.loads(line)["payload"]["thread_settings"]
            return settings
    return {}
