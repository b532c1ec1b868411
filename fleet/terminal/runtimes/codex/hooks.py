"""What Codex's hooks say."""

from fleet.terminal.housekeeping import are_staged_files
from fleet.terminal.payloads import ToolCall, patched_files, transcript_tail
from fleet.terminal.runtime import Event, Json, Runtime, Usage
from fleet.terminal.shell import Command


class CodexHooks(Runtime):
    events = {
        "SessionStart": Event.START,
        "UserPromptSubmit": Event.PROMPT,
        "PreToolUse": Event.TOOL,
        "PostToolUse": Event.TOOL_DONE,
        "Stop": Event.TURN_END,
        "PostCompact": Event.COMPACTED,
        "SessionEnd": Event.END,
    }
    command_tools = ("Bash", "exec_command", "shell", "shell_command")

    def is_planning(self, payload: Json) -> bool:
        """Its payloads say `default` in plan mode too. The turn's first record knows better."""
        for record in transcript_tail(payload, b'"collaboration_mode_kind"'):
            turn = record.get("payload", {})
            if turn.get("turn_id") == payload.get("turn_id"):
                return bool(turn.get("collaboration_mode_kind") == "plan")
        return super().is_planning(payload)

    def usage(self, payload: Json) -> Usage | None:
        for record in transcript_tail(payload, b'"token_count"'):
            info = record.get("payload", {}).get("info")
            if not info:
                continue
            tokens = info["last_token_usage"]["total_tokens"]
            window = info.get("model_context_window")
            percent = 100 * tokens / window if window else None
            return Usage(f"{record.get('timestamp')}:{tokens}", percent, tokens)
        return None

    def files_of(self, call: ToolCall) -> list[str]:
        if call.name == "apply_patch":
            return patched_files(call.text("command"))
        return super().files_of(call)

    def serves_handoff(self, command: Command, cwd: str) -> bool:
        if command.program != "apply_patch":
            return super().serves_handoff(command, cwd)
        patch = "\n".join(command.arguments + command.documents)
        return are_staged_files(patched_files(patch) + command.writes, cwd)
