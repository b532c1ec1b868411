"""What `plugin.js` says for OpenCode, in the shape of other CLIs' hooks, and how it stops."""

import re

from fleet.terminal.payloads import ToolCall, patched_files
from fleet.terminal.runtime import Event, Farewell, Json, Runtime, Stop, Usage
from fleet.terminal.stops import stop_from

LIMIT = r"(usage|rate).?limit|too many requests|quota|\b429\b"  # the plugin uses it too


class OpenCodeHooks(Runtime):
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
    has_roomy_prompt_hook = True
    command_tools = ("bash",)
    reading_tools = ("read", "glob", "grep", "list", "todoread")
    gives_context_share = True

    def usage(self, payload: Json) -> Usage | None:
        usage = payload.get("usage")
        return Usage.of(usage["id"], usage["tokens"], usage.get("window")) if usage else None

    def files_of(self, call: ToolCall) -> list[str]:
        path = call.text("filePath")
        return [path] if path else patched_files(call.text("patchText"))

    def context_output(self, hook: str, text: str) -> Json:
        return {"context": text}

    def denial_output(self, hook: str, reason: str) -> Json:
        return {"deny": reason}

    # Stopping and coming back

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
