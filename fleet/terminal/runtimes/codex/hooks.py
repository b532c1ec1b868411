"""What Codex's hooks say, and how it stops. No hook tells of an error, so its transcript must."""

from contextlib import suppress
from datetime import datetime

from fleet.terminal.housekeeping import are_staged_files
from fleet.terminal.payloads import ToolCall, as_object, clean, patched_files, transcript_tail
from fleet.terminal.quota import QuotaReading, readings_of
from fleet.terminal.runtime import Event, Farewell, Json, Runtime, Stop, Usage
from fleet.terminal.runtimes.codex.views import is_side_chat
from fleet.terminal.shell import Command
from fleet.terminal.stops import stop_from

TURN_MARKS = ("task_started", "task_complete")
WINDOW_NAMES = {"300": "five_hour", "1440": "one_day", "10080": "seven_day", "43200": "thirty_day"}


class CodexHooks(Runtime):
    events = {
        "SessionStart": Event.START,
        "UserPromptSubmit": Event.PROMPT,
        "PreToolUse": Event.TOOL,
        "PostToolUse": Event.TOOL_DONE,
        "Stop": Event.TURN_END,
        "PostCompact": Event.COMPACTED,
        "SessionEnd": Event.END,
    }
    command_tools = ("Bash", "exec_command", "shell", "shell_command")
    reading_tools = ("read_file", "list_dir", "grep_files", "view_image")

    def report(self, hook: str, payload: Json) -> Json:
        """A side chat counts as a subagent does: gates hold, and its turns are not the agent's."""
        report = super().report(hook, payload)
        if is_side_chat(report["transcript_path"]):
            report |= {"subagent": True, "session_id": "", "transcript_path": ""}
        return report

    def is_planning(self, payload: Json) -> bool:
        """Its payloads say `default` in plan mode too. The turn's first record knows better."""
        for record in transcript_tail(payload, b'"collaboration_mode_kind"'):
            turn = record.get("payload", {})
            if turn.get("turn_id") == payload.get("turn_id"):
                return bool(turn.get("collaboration_mode_kind") == "plan")
        return super().is_planning(payload)

    def may_stage(self, transcript_path: str) -> bool:
        for record in transcript_tail({"transcript_path": transcript_path}, b'"turn_context"'):
            if policy := as_object(as_object(record.get("payload")).get("sandbox_policy")):
                return policy.get("type") != "read-only"
        return False

    def usage(self, payload: Json) -> Usage | None:
        for record in transcript_tail(payload, b'"token_count"'):
            info = record.get("payload", {}).get("info")
            if not info:
                continue
            tokens = info["last_token_usage"]["total_tokens"]
            return Usage.of(record.get("timestamp"), tokens, info.get("model_context_window"))
        return None

    def quota(self, payload: Json) -> list[QuotaReading]:
        for record in transcript_tail(payload, b'"rate_limits"'):
            limits = as_object(as_object(record.get("payload")).get("rate_limits"))
            with suppress(ValueError):
                written = datetime.fromisoformat(clean(record.get("timestamp"))).timestamp()
                if limits:
                    return readings_of(windows_in(limits), "used_percent", written)
        return []

    def files_of(self, call: ToolCall) -> list[str]:
        if call.name == "apply_patch":
            return patched_files(call.text("command"))
        return super().files_of(call)

    def files_patched_by(self, line: str) -> list[str]:
        return patched_files(line) if "apply_patch" in line else []

    def serves_handoff(self, command: Command, cwd: str) -> bool:
        if command.program != "apply_patch":
            return super().serves_handoff(command, cwd)
        patch = "\n".join(command.arguments + command.documents)
        return are_staged_files(patched_files(patch) + command.writes, cwd)

    # Stopping and coming back

    farewells = {"other": Farewell.QUIT}  # a signal ends it with no hook
    parting_words = r"To continue this session, run"
    no_such_conversation = r"No saved session found|no\s+rollout\s+found"
    keeps_latest_prompts = True

    def stop_unreported(self, transcript_path: str, after: float) -> tuple[Stop, float] | None:
        file = {"transcript_path": transcript_path}
        records = transcript_tail(file, b'"task_')
        events = (each for each in records if each.get("type") == "event_msg")
        last = next((each for each in events if each["payload"].get("type") in TURN_MARKS), {})
        error = last.get("payload", {}).get("error")
        if not isinstance(error, dict):
            return None
        moment = datetime.fromisoformat(last["timestamp"]).timestamp()
        if moment < after:
            return None
        kind = error.get("codex_error_info")
        is_limit = kind == "usage_limit_exceeded"
        stop = stop_from(error.get("message"), is_limit, kind == "unauthorized")
        if not is_limit:
            return stop, moment

        # Its message has the time of the reset only to the minute, and in no named zone.
        record = next(transcript_tail(file, b'"rate_limits"'), {})
        limits = as_object(record.get("payload", {}).get("rate_limits"))
        readings = readings_of(windows_in(limits), "used_percent")
        resets = [each.resets_at for each in readings if each.used_percent >= 100]
        resets_at = max((reset for reset in resets if reset > moment), default=None)
        return stop._replace(resets_at=resets_at), moment

    def resume_arguments(self, conversation: str) -> list[str]:
        return ["resume", conversation]


def windows_in(limits: Json) -> dict[str, Json]:
    """They are named by their length, since either may be the primary. Some models have their own."""
    limit = clean(limits.get("limit_id"))
    suffix = "" if limit in ("", "codex") else f"_{limit}"
    windows = {}
    for rank in ("primary", "secondary"):
        window = as_object(limits.get(rank))
        minutes = clean(window.get("window_minutes"))
        name = WINDOW_NAMES.get(minutes, f"{minutes}_minute" if minutes else rank)
        windows[name + suffix] = window
    return windows
