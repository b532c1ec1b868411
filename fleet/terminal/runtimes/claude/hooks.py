"""What Claude Code's hooks say, and how it stops and comes back."""

import re
import time
from datetime import datetime

from fleet.terminal import secrets
from fleet.terminal.payloads import as_list, as_object, clean, transcript_tail
from fleet.terminal.quota import QuotaReading, readings_of
from fleet.terminal.runtime import Event, Farewell, Json, Runtime, Stop, Usage
from fleet.terminal.runtimes.claude.limits import GOES_ON
from fleet.terminal.runtimes.claude.screen import MODES
from fleet.terminal.stops import stop_from

ENDED = ("completed", "failed", "killed", "stopped")
MOST_TASKS = 100
HOOK_COMES_WITHIN = 4  # seconds
WRITTEN_WITHIN = 1  # second, by which the transcript may lag behind a hook
FOR_A_PERSON = ("authentication_failed", "billing_error", "oauth_org_not_allowed")
INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
PASTE_MARK = r"<pasted_content[^<>\n]{0,80}>\n?|\n?</pasted_content[^<>\n]{0,80}>"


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
    reading_tools = ("Read", "Glob", "Grep", "LS", "ToolSearch", "TaskGet", "TaskList")

    def report(self, hook: str, payload: Json) -> Json:
        mode = payload.get("permission_mode")
        return super().report(hook, payload) | {"mode": mode if mode in MODES.values() else ""}

    def background(self, payload: Json) -> list[Json] | None:
        if "background_tasks" not in payload:
            return None
        tasks = payload["background_tasks"] or []
        schedules = [cron | {"type": "schedule"} for cron in payload.get("session_crons") or []]
        running = [task for task in tasks + schedules if task.get("status") not in ENDED]
        described = []
        for task in running[:MOST_TASKS]:
            kind = clean(task.get("type"), 40)
            if re.search("agent|teammate|workflow", kind):
                kind = "subagent"
            label = clean(task.get("command") or task.get("description") or task.get("prompt"))
            label = secrets.masked(label)[:200]  # half a secret has no shape
            described.append({"kind": kind, "label": label})
        return described

    def usage(self, payload: Json) -> Usage | None:
        window = payload.get("context_window") or {}
        if window.get("used_percentage") is None:
            return None
        # Older versions add up the whole session in their total.
        last_call = as_object(window.get("current_usage"))
        held = sum(last_call.get(kind) or 0 for kind in INPUT_TOKENS)
        tokens = held or window.get("total_input_tokens")
        cost = payload.get("cost") or {}
        key = f"{payload.get('session_id')}:{tokens}:{cost.get('total_cost_usd')}"
        return Usage(key, window["used_percentage"], tokens)

    def quota(self, payload: Json) -> list[QuotaReading]:
        limits = as_object(payload.get("rate_limits"))
        return readings_of({name: as_object(limits[name]) for name in limits}, "used_percentage")

    def wraps_paste(self, prompt: str) -> bool:
        return "<pasted_content" in prompt

    def as_typed(self, prompt: str) -> str:
        return re.sub(PASTE_MARK, "", prompt)

    def is_own_prompt(self, prompt: str) -> bool:
        return bool(GOES_ON.fullmatch(prompt))

    # Stopping and coming back

    farewells = {
        "prompt_input_exit": Farewell.QUIT,
        "logout": Farewell.QUIT,
        "other": Farewell.SIGNAL,
    }
    parting_words = r"Resume this session with:"
    no_such_conversation = r"No conversation found"

    def stop_reported(self, hook: str, payload: Json) -> Stop | None:
        if hook != "StopFailure":
            return None
        error = payload.get("error")
        message = payload.get("last_assistant_message") or payload.get("error_details") or error
        stop = stop_from(message, error == "rate_limit", error in FOR_A_PERSON)
        if stop.is_limit and payload.get("transcript_path"):
            # The hook has the reset only to the minute.
            return stop._replace(resets_at=reset_in(line_of_error(payload, str(message))))
        return stop

    def stop_unreported(self, transcript_path: str, after: float) -> tuple[Stop, float] | None:
        """Its hook reports every stop, but a full disk can lose that."""
        records = transcript_tail({"transcript_path": transcript_path}, b'"message"')
        last = next((each for each in records if not each.get("isSidechain")), {})
        if not last.get("isApiErrorMessage"):
            return None
        moment = datetime.fromisoformat(last["timestamp"]).timestamp()
        if not after <= moment < time.time() - HOOK_COMES_WITHIN:
            return None
        error = last.get("error")
        stop = stop_from(text_in(last), error == "rate_limit", error in FOR_A_PERSON)
        return stop._replace(resets_at=reset_in(last)), moment

    def resume_arguments(self, conversation: str) -> list[str]:
        return ["--resume", conversation]


def line_of_error(payload: Json, message: str) -> Json:
    """The transcript's record of the error that a hook reports, or an empty one."""
    for _ in range(WRITTEN_WITHIN * 20):
        for record in transcript_tail(payload, b'"isApiErrorMessage"'):
            if record.get("isApiErrorMessage") and text_in(record) == message:
                return record
        time.sleep(0.05)
    return {}


def text_in(record: Json) -> str:
    blocks = as_list(as_object(record.get("message")).get("content"))
    return " ".join(str(as_object(block).get("text", "")) for block in blocks)


def reset_in(record: Json) -> float | None:
    reset = as_object(record.get("quotaLimits")).get("resetsAt")
    return reset if isinstance(reset, int | float) else None
