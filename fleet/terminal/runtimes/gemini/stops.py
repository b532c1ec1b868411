"""How Gemini CLI stops, ends and comes back."""

import re

from fleet.terminal.payloads import transcript_tail
from fleet.terminal.runtime import Farewell, Json, Runtime, Stop
from fleet.terminal.stops import stop_from

LIMIT = re.compile(r"quota|usage limit|RESOURCE_EXHAUSTED|\b429\b", re.IGNORECASE)


class GeminiStops(Runtime):
    farewells = {"exit": Farewell.EITHER, "logout": Farewell.QUIT}
    parting_words = r"To resume this session:|Agent powering down"
    no_such_conversation = r"Error resuming session"
    forgets_failed_prompt = True

    def stop_reported(self, hook: str, payload: Json) -> Stop | None:
        """The hook looks like any other. The last message that was written before it tells."""
        fired_at = payload.get("timestamp", "")
        for record in transcript_tail(payload, b'"type"'):
            kind = record.get("type")
            if kind not in ("user", "gemini", "error") or record.get("timestamp", "") > fired_at:
                continue
            message = str(record.get("content"))
            if kind == "error" and message.startswith("[API Error"):
                return stop_from(message, bool(LIMIT.search(message)))
            return None
        return None

    def resume_arguments(self, conversation: str) -> list[str]:
        return ["--resume", conversation]
