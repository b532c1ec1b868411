"""How Claude Code stops, ends and comes back."""

from fleet.terminal.runtime import Farewell, Json, Runtime, Stop
from fleet.terminal.stops import stop_from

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

    def resume_arguments(self, conversation: str) -> list[str]:
        return ["--resume", conversation]
