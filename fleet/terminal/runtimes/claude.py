"""Claude Code."""

import re

from fleet.terminal.runtime import Event, Json, Runtime, Usage, between_rules, read_composer
from fleet.terminal.screen import PaneState, Reading, Screen

DIALOG_HINT = r"(?i)esc to (cancel|decline|close|exit|go back)|showing detailed transcript"


class Claude(Runtime):
    name = "claude"
    label = "Claude Code"
    program = "claude"
    process_names: tuple[str, ...] = ("claude",)

    compacted = r"^\s*⎿\s+Compacted\b"
    compact_failed = r"^\s*⎿\s+(Error\b|Not enough messages to compact|Compaction cancell?ed)"
    banner = r"Claude Code v\d"
    refused_text = {
        r"(?:^|\s)@\S*\Z": "ends in @word, so Enter would pick a completion",
        r"\\\Z": "ends in a backslash, so Enter would add a line",
        r"\t": "holds a tab, which would arrive as spaces",
    }

    events = {
        "SessionStart": Event.START,
        "UserPromptSubmit": Event.PROMPT,
        "PreToolUse": Event.TOOL,
        "PostToolUse": Event.TOOL_DONE,
        "Stop": Event.TURN_END,
        "StopFailure": Event.TURN_END,
        "PostCompact": Event.COMPACTED,
    }
    briefing_parts = 8
    settings_file = ".claude/settings.local.json"
    user_settings_file = ".claude/settings.json"
    skills_folder = ".claude/skills"

    def read(self, screen: Screen) -> Reading:
        if not (frame := between_rules(screen, "❯!")):
            if not re.search(DIALOG_HINT, " ".join(" ".join(screen.filled()[-2:]).split())):
                return Reading(PaneState.UNKNOWN)
            start = screen.rules[0] if screen.rules else 0
            return Reading(PaneState.DIALOG, dialog="\n".join(screen.filled(start)))
        top, bottom = frame
        reading = read_composer(screen, top, bottom)
        footer = " ".join(screen.filled(bottom + 1))
        # While text streams past a draft, the tinted prompt is the only sign of a turn.
        prompt = screen.rows[top + 1]
        tinted = prompt.text[:1] == "❯" and (prompt.styles[0].colour or prompt.styles[0].dim)
        busy = tinted or "esc to interrupt" in footer
        # A dialog that opens over a draft leaves the composer in place, below its own rule.
        above = "\n".join(screen.filled(screen.rules[-3], top)) if len(screen.rules) > 2 else ""
        if busy and re.search(r"(?m)^╌{3}|^[ ❯]+1\. ", above):
            return reading._replace(state=PaneState.DIALOG, dialog=above)
        if re.search(DIALOG_HINT, footer):
            return reading._replace(state=PaneState.DIALOG, dialog=footer)
        return reading._replace(state=PaneState.BUSY) if busy else reading

    def folds_to(self, composer: str, text: str) -> bool:
        match = re.fullmatch(r"\[Pastedtext#\d+(?:\+(\d+)lines?)?\]", composer)
        breaks = text.count("\n")
        long = len(text.encode("utf-16-le")) > 1600
        return bool(match and int(match[1] or 0) == breaks and (breaks or long))

    def usage(self, payload: Json) -> Usage | None:
        window = payload.get("context_window") or {}
        if window.get("used_percentage") is None:
            return None
        tokens, cost = window.get("total_input_tokens"), payload.get("cost") or {}
        key = f"{payload.get('session_id')}:{tokens}:{cost.get('total_cost_usd')}"
        return Usage(key, window["used_percentage"], tokens)

    def handler(self, hook: str, command: str) -> Json:
        # It only reports, so the pane need not stay busy for it.
        return super().handler(hook, command) | ({"async": True} if hook == "PostCompact" else {})

    def settings(self, command: str) -> Json:
        # The first rule is relative to a project's settings, the second to where Claude runs.
        allow = ["Edit(/.fleet/restart/**)", "Edit(./.fleet/restart/**)"]
        return {
            **super().settings(command),
            "permissions": {"allow": allow},
            "statusLine": {"type": "command", "command": f"{command} status"},
        }


RUNTIME = Claude()
