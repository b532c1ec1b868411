"""How Claude Code stops, ends and comes back."""

import time
from datetime import datetime

from fleet.terminal.payloads import as_list, as_object, transcript_tail
from fleet.terminal.runtime import Farewell, Json, Runtime, Stop
from fleet.terminal.stops import stop_from

HOOK_COMES_WITHIN = 4  # seconds
FOR_A_PERSON = ("authentication_failed", "billing_error", "oauth_org_not_allowed")


class ClaudeStops(Runtime):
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
        return stop_from(message, error == "rate_limit", error in FOR_A_PERSON)

    def stop_unreported(self, transcript_path: str, after: float) -> tuple[Stop, float] | None:
        """Its hook reports every stop, but a full disk can lose that."""
        records = transcript_tail({"transcript_path": transcript_path}, b'"message"')
        last = next((each for each in records if not each.get("isSidechain")), {})
        if not last.get("isApiErrorMessage"):
            return None
        moment = datetime.fromisoformat(last["timestamp"]).timestamp()
        if not after <= moment < time.time() - HOOK_COMES_WITHIN:
            return None
        blocks = as_list(as_object(last.get("message")).get("content"))
        message = " ".join(str(as_object(block).get("text", "")) for block in blocks)
        error = last.get("error")
        return stop_from(message, error == "rate_limit", error in FOR_A_PERSON), moment

    def resume_arguments(self, conversation: str) -> list[str]:
        return ["--resume", conversation]
