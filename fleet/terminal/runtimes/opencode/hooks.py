"""What `plugin.js` says for OpenCode, in the shape of other CLIs' hooks."""

from fleet.terminal.payloads import ToolCall, patched_files
from fleet.terminal.runtime import Event, Json, Runtime, Usage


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
    gives_context_share = True

    def usage(self, payload: Json) -> Usage | None:
        usage = payload.get("usage")
        if not usage:
            return None
        tokens = usage["tokens"]
        window = usage.get("window")
        percent = 100 * tokens / window if window else None
        return Usage(f"{usage['id']}:{tokens}", percent, tokens)

    def files_of(self, call: ToolCall) -> list[str]:
        path = call.text("filePath")
        return [path] if path else patched_files(call.text("patchText"))

    def is_housekeeping(self, call: ToolCall) -> bool:
        loads_our_skill = call.name == "skill" and call.text("name").startswith("fleet-")
        return loads_our_skill or super().is_housekeeping(call)

    def context_output(self, hook: str, text: str) -> Json:
        return {"context": text}

    def denial_output(self, hook: str, reason: str) -> Json:
        return {"deny": reason}
