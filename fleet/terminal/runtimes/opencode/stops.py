"""How OpenCode stops, ends and comes back."""

import re

from fleet.terminal.runtime import Farewell, Json, Runtime, Stop
from fleet.terminal.stops import stop_from

LIMIT = r"(usage|rate).?limit|too many requests|quota|\b429\b"  # the plugin uses it too


class OpenCodeStops(Runtime):
    farewells = {"exit": Farewell.EITHER}
    parting_words = r"Continue +opencode -s"
    no_such_conversation = r"Session not found"

    def stop_reported(self, hook: str, payload: Json) -> Stop | None:
        return stop_in(payload["error"]) if hook == "StopFailure" else None

    def resume_arguments(self, conversation: str) -> list[str]:
        return ["--session", conversation]


def stop_in(error: Json) -> Stop:
    details = error.get("data") or {}
    message = str(details.get("message") or error.get("name"))
    status = details.get("statusCode")
    is_limit = status == 429 or bool(re.search(LIMIT, message, re.IGNORECASE))
    is_refused = status in (401, 402, 403) or error.get("name") == "ProviderAuthError"
    return stop_from(message, is_limit and not is_refused, is_refused)
