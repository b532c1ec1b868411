"""How Codex stops, ends and comes back. No hook tells of an error, so its transcript must."""

from datetime import datetime

from fleet.terminal.payloads import transcript_tail
from fleet.terminal.runtime import Farewell, Json, Runtime, Stop
from fleet.terminal.stops import stop_from


class CodexStops(Runtime):
    farewells = {"other": Farewell.QUIT}  # a signal ends it with no hook
    parting_words = r"To continue this session, run"
    no_such_conversation = r"No saved session found|no\s+rollout\s+found"

    def stop_unreported(self, transcript_path: str, after: float) -> tuple[Stop, float] | None:
        file = {"transcript_path": transcript_path}
        record = last_turn_mark(file)
        error = record.get("payload", {}).get("error")
        if not isinstance(error, dict):
            return None
        moment = datetime.fromisoformat(record["timestamp"]).timestamp()
        if moment < after:
            return None
        kind = error.get("codex_error_info")
        stop = stop_from(
            error.get("message"), kind == "usage_limit_exceeded", kind == "unauthorized"
        )
        if stop.is_limit:
            stop = stop._replace(resets_at=end_of_full_window(file, moment))
        return stop, moment

    def resume_arguments(self, conversation: str) -> list[str]:
        return ["resume", conversation]


def last_turn_mark(file: Json) -> Json:
    for record in transcript_tail(file, b'"task_'):
        is_event = record.get("type") == "event_msg"
        if is_event and record["payload"].get("type") in ("task_started", "task_complete"):
            return record
    return {}


def end_of_full_window(file: Json, now: float) -> float | None:
    """Its message has the time only to the minute, and in no named zone."""
    for record in transcript_tail(file, b'"rate_limits"'):
        limits = record.get("payload", {}).get("rate_limits") or {}
        windows = filter(None, [limits.get("primary"), limits.get("secondary")])
        full = [window for window in windows if (window.get("used_percent") or 0) >= 100]
        resets = [window.get("resets_at") or 0 for window in full]
        return max((reset for reset in resets if reset > now), default=None)
    return None
