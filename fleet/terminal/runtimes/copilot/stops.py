"""How Copilot CLI stops, ends and comes back. Its transcript tells a failed turn from a retry."""

from datetime import datetime

from fleet.terminal.runtime import Farewell, Json, Runtime, Stop
from fleet.terminal.runtimes.copilot.hooks import own_records
from fleet.terminal.stops import stop_from

TURN_MARKS = ("user.message", "assistant.message", "session.error")


class CopilotStops(Runtime):
    farewells = {"user_exit": Farewell.EITHER}  # also of a clear, and of a signal
    parting_words = r"Resume\s+copilot\s+--resume"
    no_such_conversation = r"No session.* matched"

    def stop_unreported(self, transcript_path: str, after: float) -> tuple[Stop, float] | None:
        records = own_records({"transcript_path": transcript_path}, b'"type"')
        last = next((record for record in records if record.get("type") in TURN_MARKS), {})
        if last.get("type") != "session.error":
            return None
        moment = datetime.fromisoformat(last["timestamp"]).timestamp()
        return (stop_in(last["data"]), moment) if moment >= after else None

    def resume_arguments(self, conversation: str) -> list[str]:
        return [f"--resume={conversation}"]


def stop_in(error: Json) -> Stop:
    kind = error.get("errorType")
    is_limit = error.get("statusCode") == 429 or kind in ("rate_limit", "quota")
    is_refused = error.get("statusCode") in (401, 402, 403) or kind == "authentication"
    return stop_from(error.get("message"), is_limit, is_refused and not is_limit)
