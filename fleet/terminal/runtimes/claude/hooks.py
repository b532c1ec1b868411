"""What Claude Code's hooks say."""

import re

from fleet.terminal import secrets
from fleet.terminal.payloads import ToolCall, clean
from fleet.terminal.runtime import Event, Json, Runtime, Usage

ENDED = ("completed", "failed", "killed", "stopped")
MOST_TASKS = 100


class ClaudeHooks(Runtime):
    events = {
        "SessionStart": Event.START,
        "UserPromptSubmit": Event.PROMPT,
        "PreToolUse": Event.TOOL,
        "PostToolUse": Event.TOOL_DONE,
        "Stop": Event.TURN_END,
        "StopFailure": Event.TURN_END,
        "PostCompact": Event.COMPACTED,
        "SessionEnd": Event.END,
    }
    briefing_parts = 8
    command_tools = ("Bash", "Monitor", "PowerShell")

    def background(self, payload: Json) -> list[Json] | None:
        if "background_tasks" not in payload:
            return None
        return running_tasks(payload)

    def usage(self, payload: Json) -> Usage | None:
        window = payload.get("context_window") or {}
        if window.get("used_percentage") is None:
            return None
        tokens = window.get("total_input_tokens")
        cost = payload.get("cost") or {}
        key = f"{payload.get('session_id')}:{tokens}:{cost.get('total_cost_usd')}"
        return Usage(key, window["used_percentage"], tokens)

    def wraps_paste(self, prompt: str) -> bool:
        return "<pasted_content" in prompt

    def is_housekeeping(self, call: ToolCall) -> bool:
        loads_our_skill = call.name == "Skill" and call.text("skill").startswith("fleet-")
        return loads_our_skill or super().is_housekeeping(call)


def running_tasks(payload: Json) -> list[Json]:
    tasks = payload["background_tasks"] or []
    schedules = [cron | {"type": "schedule"} for cron in payload.get("session_crons") or []]
    running = [task for task in tasks + schedules if task.get("status") not in ENDED]
    return [{"kind": kind_of(task), "label": label_of(task)} for task in running[:MOST_TASKS]]


def kind_of(task: Json) -> str:
    kind = clean(task.get("type"), 40)
    return "subagent" if re.search("agent|teammate|workflow", kind) else kind


def label_of(task: Json) -> str:
    label = clean(task.get("command") or task.get("description") or task.get("prompt"))
    return secrets.masked(label)[:200]  # half a secret has no shape
