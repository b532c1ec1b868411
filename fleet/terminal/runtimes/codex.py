"""Codex."""

import re

from fleet.terminal.runtime import (
    Event,
    Json,
    Runtime,
    Usage,
    between_rules,
    read_composer,
    transcript_tail,
)
from fleet.terminal.screen import PaneState, Reading, Screen


class Codex(Runtime):
    name = "codex"
    label = "Codex"
    program = "codex"
    process_names = ("codex",)
    required_flags = ("--no-daemon",)
    flags_reason = "its shared background server reports one pane for all agents"

    compacted = r"^• Context compacted"
    compact_failed = r"^■ "
    banner = r"OpenAI Codex"

    events = {
        "SessionStart": Event.START,
        "UserPromptSubmit": Event.PROMPT,
        "PreToolUse": Event.TOOL,
        "PostToolUse": Event.TOOL_DONE,
        "Stop": Event.TURN_END,
        "PostCompact": Event.COMPACTED,
    }
    settings_file = user_settings_file = ".codex/hooks.json"
    skills_folder = ".agents/skills"

    def read(self, screen: Screen) -> Reading:
        frame = between_rules(screen, "›!")
        hidden = screen.cursor is not None and not screen.cursor.visible
        asking = "Action Required" in screen.title
        if not frame or hidden or asking:
            hint = " ".join(screen.filled()[-2:]).lower()
            if asking or (not frame and re.search(r"\b(enter|esc)\b", hint)):
                return Reading(PaneState.DIALOG, dialog="\n".join(screen.filled()))
            return Reading(PaneState.UNKNOWN)
        top, bottom = frame
        reading = read_composer(screen, top, bottom)
        status = [line for line in reading.transcript[-3:] if line[0] in "•◦"]
        # The composer is drawn before the session exists, and a startup dialog may still come.
        starting = [line.strip() for line in screen.filled(bottom + 1)] == ["? for shortcuts"]
        busy = (starting and not any(line[0] == "•" for line in reading.transcript)) or (
            re.match(r"[\u2800-\u28ff]", screen.title)
            or "esc to interrupt" in " ".join(screen.filled(bottom + 1))
            or (not screen.title and any("• esc to interrupt)" in line for line in status))
        )
        return reading._replace(state=PaneState.BUSY) if busy else reading

    def folds_to(self, composer: str, text: str) -> bool:
        return composer == f"[PastedContent{len(text)}chars]"

    def usage(self, payload: Json) -> Usage | None:
        for record in transcript_tail(payload, b'"token_count"'):
            if info := record.get("payload", {}).get("info"):
                tokens = info["last_token_usage"]["total_tokens"]
                window = info.get("model_context_window")
                percent = 100 * tokens / window if window else None
                return Usage(f"{record.get('timestamp')}:{tokens}", percent, tokens)
        return None

    def handler(self, hook: str, command: str) -> Json:
        # Codex lifts the cut on a hook's output when asked, so one handler carries a briefing.
        lifted = {"additionalContextLimit": 50000} if hook == "SessionStart" else {}
        return super().handler(hook, command) | lifted


RUNTIME = Codex()
