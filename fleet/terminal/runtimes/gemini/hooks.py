"""What Gemini CLI's hooks say."""

from fleet.terminal.payloads import transcript_tail
from fleet.terminal.runtime import Event, Json, Runtime, Usage

SUBAGENT_TOOL = "invoke_agent"
ESCAPES = (
    "Below, &lt; and &gt; stand for the less-than and greater-than signs. "
    "Write the signs themselves in files and commands.\n\n"
)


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
    compacts_itself_at = 50

    def is_from_subagent(self, payload: Json) -> bool:
        """A subagent's tool hooks look like its parent's, but the parent is waiting for it."""
        if "tool_name" not in payload:
            return False
        tools = [call.get("name") for call in calls_under_way(payload)]
        return SUBAGENT_TOOL in tools and payload["tool_name"] != SUBAGENT_TOOL

    def answer(self, payload: Json) -> str:
        return str(payload.get("prompt_response") or "").strip()

    def usage(self, payload: Json) -> Usage | None:
        # Gemini records tokens but not the size of its window, so it gives no share.
        for record in transcript_tail(payload, b'"tokens"'):
            tokens = (record.get("tokens") or {}).get("total")
            if tokens:
                return Usage(f"{record.get('id')}:{tokens}", None, tokens)
        return None

    def context_output(self, hook: str, text: str) -> Json:
        """It escapes angle brackets on their way to the model, and nothing turns that off."""
        if "<" in text or ">" in text:
            text = ESCAPES + text
        return super().context_output(hook, text)

    def denial_output(self, hook: str, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}


def calls_under_way(payload: Json) -> list[Json]:
    """The main agent's open tool calls when a hook fired, however much later we look."""
    fired_at = payload.get("timestamp", "")
    for record in transcript_tail(payload, b'"toolCalls"'):
        calls = record.get("toolCalls") or []
        if calls and all(call.get("timestamp", "") <= fired_at for call in calls):
            return [call for call in calls if call.get("status") == "scheduled"]
    return []
