"""What Copilot CLI's hooks say, and how it stops. Its transcript tells a failure from a retry."""

import json
import re
from collections.abc import Iterator, Mapping
from datetime import datetime

from fleet.terminal import housekeeping, permissions
from fleet.terminal.payloads import ToolCall, as_object, clean, patched_files, transcript_tail
from fleet.terminal.runtime import MCP_SERVER, Event, Farewell, Json, Runtime, Stop, Usage
from fleet.terminal.stops import stop_from

SKILL_INVOKED = re.compile(
    r'The user explicitly invoked the "(?P<skill>/[^"\s]+)" skill\b.*?'
    r"(\nARGUMENTS: (?P<words>.*?))?(\s*</skill-context>)?\s*",
    re.DOTALL,
)
# What the prompt's hook is given in plan mode, and for `/goal`
PLAN_MODE = "[[PLAN]] "
PLAN_REQUEST = f"{PLAN_MODE}I want to create an implementation plan."
GOAL = "The user set this explicit autopilot objective with /autopilot:\n\n"
AFTER_THE_GOAL = "\n\nWork autonomously toward this objective"
TURN_MARKS = ("user.message", "assistant.message", "session.error")


class CopilotHooks(Runtime):
    events = {
        "SessionStart": Event.START,
        "UserPromptSubmit": Event.PROMPT,
        "PreToolUse": Event.TOOL,
        "PermissionRequest": Event.PERMISSION,
        "PostToolUse": Event.TOOL_DONE,
        "Stop": Event.TURN_END,
        "SessionEnd": Event.END,
    }
    briefs_on = Event.PROMPT  # it has no hook after a compaction
    has_roomy_prompt_hook = True
    command_tools = ("bash", "powershell")
    reading_tools = ("view", "read", "glob", "grep", "rg", "report_intent")
    gives_context_share = True

    def report(self, hook: str, payload: Json) -> Json:
        report = super().report(hook, payload)
        if report["source"] == "new":  # it tells a clear from a start in no way
            report["source"] = "clear"
        if report["event"] == Event.PROMPT:
            report["prompt"] = as_typed(report["prompt"])
        if report["event"] == Event.PERMISSION:
            tool = clean(payload.get("toolName"))
            call = ToolCall(tool, as_object(payload.get("toolInput")), clean(payload.get("cwd")))
            if tool == "bash":
                is_our_step = permissions.runs_only_a_step(call.text("command"))
            elif tool == "edit":
                is_our_step = housekeeping.is_staged_file(call.text("file_path"), call.cwd)
            else:
                is_our_step = tool.startswith(f"{MCP_SERVER}/")
            report["housekeeping"] = is_our_step
        return report

    def transcript_of(self, conversation: str, env: Mapping[str, str]) -> str:
        return str(self.user_folder(env) / "session-state" / conversation / "events.jsonl")

    def answer(self, payload: Json) -> str:
        for record in own_records(payload, b'.message"'):
            if record.get("type") == "user.message":
                break
            if record.get("type") == "assistant.message" and record["data"].get("content"):
                return str(record["data"]["content"])
        return ""

    def usage(self, payload: Json) -> Usage | None:
        for record in own_records(payload, b'"session.'):
            if record.get("type") == "session.compaction_complete":
                break
            usage = record["data"].get("usage")
            if record.get("type") == "session.usage_record" and is_of_the_conversation(usage):
                tokens = usage["inputTokens"] + usage["outputTokens"]
                return Usage.of(record.get("id"), tokens, usage.get("maxPromptTokens"))
        return None

    def files_of(self, call: ToolCall) -> list[str]:
        path = call.text("path")
        return [path] if path else patched_files(call.text("input", "command"))

    def output(self, hook: str, report: Json, context: str = "", deny: str = "") -> str:
        """It has no setting that allows a command, so a hook allows our own steps and no others."""
        if self.event_of(hook) == Event.PERMISSION:
            return json.dumps({"behavior": "allow"}) if report.get("housekeeping") else ""
        return super().output(hook, report, context, deny)

    def context_output(self, hook: str, text: str) -> Json:
        return {"additionalContext": text}

    def denial_output(self, hook: str, reason: str) -> Json:
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}

    # Stopping and coming back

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


def as_typed(prompt: str) -> str:
    if prompt.startswith(GOAL):
        return f"/goal {prompt.removeprefix(GOAL).rsplit(AFTER_THE_GOAL, 1)[0]}"
    if prompt.startswith(PLAN_REQUEST):
        prompt = prompt.split("\n\nMy request: ", 1)[-1]
    prompt = prompt.removeprefix(PLAN_MODE)
    invoked = SKILL_INVOKED.fullmatch(prompt)
    return f"{invoked['skill']} {invoked['words'] or ''}".strip() if invoked else prompt


def own_records(payload: Json, containing: bytes) -> Iterator[Json]:
    """The main agent's, newest first, from when the hook fired however much later we look."""
    fired_at = payload.get("timestamp")
    for record in transcript_tail(payload, containing):
        is_later = isinstance(fired_at, str) and record.get("timestamp", "") > fired_at
        if not is_later and "agentId" not in record and isinstance(record.get("data"), dict):
            yield record


def is_of_the_conversation(usage: Json) -> bool:
    """A title or a summary is asked for with another context."""
    purpose: str = usage.get("interactionType", "conversation-agent")
    return purpose == "conversation-agent"


def stop_in(error: Json) -> Stop:
    kind = error.get("errorType")
    is_limit = error.get("statusCode") == 429 or kind in ("rate_limit", "quota")
    is_refused = error.get("statusCode") in (401, 402, 403) or kind == "authentication"
    return stop_from(error.get("message"), is_limit, is_refused and not is_limit)
