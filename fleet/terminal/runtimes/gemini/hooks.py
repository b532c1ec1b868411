"""What Gemini CLI's hooks say, and how it stops and comes back."""

import re

from fleet.terminal.payloads import transcript_tail
from fleet.terminal.runtime import Event, Farewell, Json, Runtime, Stop, Usage
from fleet.terminal.stops import stop_from

SUBAGENT_TOOL = "invoke_agent"
ESCAPES = (
    "Below, &lt; and &gt; stand for the less-than and greater-than signs. "
    "Write the signs themselves in files and commands.\n\n"
)
LIMIT = re.compile(r"quota|usage limit|rate.?limit|RESOURCE_EXHAUSTED|\b429\b", re.IGNORECASE)


class GeminiHooks(Runtime):
    events = {
        "SessionStart": Event.START,
        "BeforeAgent": Event.PROMPT,
        "BeforeTool": Event.TOOL,
        "AfterTool": Event.TOOL_DONE,
        "AfterAgent": Event.TURN_END,
        "SessionEnd": Event.END,
    }
    briefs_on = Event.PROMPT  # what SessionStart prints after a clear never reaches the model
    has_roomy_prompt_hook = True
    command_tools = ("run_shell_command", "bash")
    reading_tools = ("read_file", "read_many_files", "list_directory", "glob", "grep_search")
    compacts_itself_at = 50

    def is_from_subagent(self, payload: Json) -> bool:
        """A subagent's tool hooks look like its parent's, but the parent is waiting for it."""
        if payload.get("tool_name", SUBAGENT_TOOL) == SUBAGENT_TOOL:
            return False
        # The main agent's open calls when the hook fired, however much later we look
        fired_at = payload.get("timestamp", "")
        for record in transcript_tail(payload, b'"toolCalls"'):
            calls = record.get("toolCalls") or []
            if calls and all(call.get("timestamp", "") <= fired_at for call in calls):
                under_way = [call for call in calls if call.get("status") == "scheduled"]
                return any(call.get("name") == SUBAGENT_TOOL for call in under_way)
        return False

    def answer(self, payload: Json) -> str:
        return str(payload.get("prompt_response") or "").strip()

    def usage(self, payload: Json) -> Usage | None:
        # Gemini records tokens but not the size of its window, so it gives no share.
        for record in transcript_tail(payload, b'"tokens"'):
            tokens = (record.get("tokens") or {}).get("total")
            if tokens:
                return Usage.of(record.get("id"), tokens, window=None)
        return None

    def context_output(self, hook: str, text: str) -> Json:
        """It escapes angle brackets on their way to the model, and nothing turns that off."""
        if "<" in text or ">" in text:
            text = ESCAPES + text
        return super().context_output(hook, text)

    def denial_output(self, hook: str, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}

    # Stopping and coming back

    farewells = {"exit": Farewell.EITHER, "logout": Farewell.QUIT}
    parting_words = r"To resume this session:|Agent powering down"
    no_such_conversation = r"Error resuming session"
    reports_limits = False  # it keeps trying, or opens a dialog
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
