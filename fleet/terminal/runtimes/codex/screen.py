"""Reading Codex's screen, and the permissions and plan mode that a person has chosen."""

import json
import mmap
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from fleet.terminal.composer import between_rules, read_composer, side_with_composer
from fleet.terminal.menus import Menu, read_menu
from fleet.terminal.runtime import AS_STARTED, UNKNOWN_MODE, Json, Runtime
from fleet.terminal.runtimes.codex import views
from fleet.terminal.screen import PaneState, Reading, Screen

if TYPE_CHECKING:
    from fleet.terminal.processes import Process

PROMPTS = "›!"
KEY_HINT = r"(?i)\b(enter|esc)\b"
POPUP_HINT = re.compile(r"enter \w+ · esc \w+")
NOTES_HINT = "to clear notes"
PLAN = "plan"
SETTINGS = b'"type":"thread_settings_applied"'
WORD = re.compile(r"[\w:.-]+")


class CodexScreen(Runtime):
    compacted = r"^• Context compacted"
    compact_failed = r"^■ "
    banner = r"OpenAI Codex"

    def read(self, screen: Screen) -> Reading:
        screen = side_with_composer(screen, PROMPTS)
        frame = between_rules(screen, PROMPTS)
        cursor_is_hidden = screen.cursor is not None and not screen.cursor.visible
        ends_in_key_hint = not frame and re.search(KEY_HINT, " ".join(screen.filled()[-2:]))
        # A popup leaves the composer drawn. It takes the cursor, or lies across the footer.
        has_popup = cursor_is_hidden and any(map(POPUP_HINT.search, screen.lines))
        is_covered = frame and any("esc · close" in line for line in screen.lines[frame[1] :])
        if "Action Required" in screen.title or ends_in_key_hint or has_popup or is_covered:
            return Reading(PaneState.DIALOG, dialog="\n".join(screen.filled()))
        if not frame or cursor_is_hidden:
            return Reading(PaneState.UNKNOWN)
        top, bottom = frame
        if view := views.view_of_composer(screen, top, bottom):
            return Reading.of_view(view)
        reading = read_composer(screen, top, bottom)
        footer = " ".join(screen.filled(bottom + 1))
        # The composer is drawn before the session exists, and a startup dialog may still come.
        has_spoken = any(line.startswith("•") for line in reading.transcript)
        is_starting = footer.strip() == "? for shortcuts" and not has_spoken
        if screen.title:
            is_working = bool(re.match(r"[\u2800-\u28ff]", screen.title))  # a spinner
        else:
            status_lines = [line for line in reading.transcript[-3:] if line[0] in "•◦"]
            is_working = any("• esc to interrupt)" in line for line in status_lines)
        if is_starting or is_working or "esc to interrupt" in footer:
            return reading._replace(state=PaneState.BUSY)
        return reading

    def lookalike_view(self, screen: Screen, process: "Process", transcript_path: str) -> str:
        screen = side_with_composer(screen, PROMPTS)
        footer = screen.filled(screen.rules[-1] + 1)
        return views.CUT_SHORT if views.may_hide_a_subagent(footer, transcript_path) else ""

    def menu(self, screen: Screen) -> Menu | None:
        """A dialog has no frame. It begins below the last thing that the agent said."""
        lines = self.read(screen).dialog.splitlines()
        said = [y for y, line in enumerate(lines) if line.startswith(tuple("•■✗"))]
        start = max(said, default=-1) + 1
        return read_menu(lines[start:], pointer=r" *›(?= +\d+\. )")

    own_words_option = r"None of the above$"
    key_that_opens_a_field = "Tab"

    def dialog_field(self, screen: Screen) -> str | None:
        """A question's notes have a composer of their own, which holds the cursor."""
        cursor = screen.cursor
        rules = [y for y, line in enumerate(screen.lines) if set(line.strip()) == {"─"}]
        if len(rules) < 2 or not cursor or not cursor.visible:
            return None
        top, bottom = rules[-2:]
        if not top < cursor.y < bottom or NOTES_HINT not in " ".join(screen.filled(bottom + 1)):
            return None
        text = " ".join(screen.filled(top + 1, bottom)).strip().removeprefix("›").strip()
        is_placeholder = screen.lines[cursor.y][cursor.x :].rstrip() == text == "Add notes"
        return "" if is_placeholder else text

    def began_afresh(self, before: tuple[str, ...], after: tuple[str, ...]) -> bool:
        """Its logo can fill more rows than a short conversation did."""
        has_banner = any(re.search(self.banner, line) for line in after)
        has_messages = any(line.startswith(("› ", "• ")) for line in after)
        return (has_banner and not has_messages) or super().began_afresh(before, after)

    def folds_to(self, composer: str, text: str) -> bool:
        return composer == f"[PastedContent{len(text)}chars]"

    # Modes. Its screen does not show its permissions, but its transcript does.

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
