"""What any runtime is asked about its hooks, and about how it stops."""

import json
import re
from collections.abc import Callable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from fleet.terminal import housekeeping, read_only, shell, touches
from fleet.terminal.payloads import (
    LONGEST_NAME,
    LONGEST_PATH,
    LONGEST_PROMPT,
    LONGEST_TEXT,
    Json,
    ToolCall,
    clean,
)
from fleet.terminal.quota import Login, QuotaReading

KEEPS_NOTES = re.compile(r"fleet'? adepts (found|refresh|journal|handoff) ")


class Event(StrEnum):
    """Hook events, in words that all runtimes share."""

    START = "start"
    PROMPT = "prompt"
    TOOL = "tool"
    PERMISSION = "permission"  # it is about to ask a person. That is answered, and never stored.
    TOOL_DONE = "tool-done"
    TURN_END = "turn-end"
    COMPACTED = "compacted"
    STATUS = "status"
    END = "end"  # of a conversation, and perhaps of the process


class Usage(NamedTuple):
    """A runtime's own figure for context use. `key` is equal when a figure is repeated."""

    key: str
    percent: float | None
    tokens: int | None

    @classmethod
    def of(cls, reply: object, tokens: int, window: int | None) -> "Usage":
        return cls(f"{reply}:{tokens}", 100 * tokens / window if window else None, tokens)


class Stop(NamedTuple):
    """A usage limit or an API error that ended a turn."""

    is_limit: bool
    message: str
    needs_a_person: bool = False  # a sign-in or billing error, which seldom passes by itself
    resets_at: float | None = None  # in seconds since 1970, where the runtime says so exactly


class Farewell(StrEnum):
    """What the hook at the end of a conversation says about the process."""

    QUIT = "quit"
    SIGNAL = "signal"
    EITHER = "either"


class BaseHooks:
    """These depend on the payload alone, so that any process of the host can call them."""

    events: dict[str, Event]
    briefs_on = Event.START
    briefing_parts = 1
    has_roomy_prompt_hook = False  # all of a briefing can go with a prompt
    command_tools: tuple[str, ...] = ()  # if none is named, any tool that is given a command
    reading_tools: tuple[str, ...] = ()  # its own tools that cannot change anything

    def transcript_of(self, conversation: str, env: Mapping[str, str]) -> str:
        """Where a conversation is written, for a runtime whose hooks do not always say."""
        return ""

    def event_of(self, hook: str) -> Event:
        return Event.STATUS if hook.startswith("status") else self.events[hook]

    def report(self, hook: str, payload: Json) -> Json:
        """The fields of a `HookEvent` that come from a hook's name and payload."""
        event = self.event_of(hook)
        report: Json = {
            "event": event,
            "source": clean(payload.get("source") or payload.get("trigger"), LONGEST_NAME),
            "session_id": clean(payload.get("session_id"), LONGEST_NAME),
            "transcript_path": clean(payload.get("transcript_path"), LONGEST_PATH),
            "subagent": self.is_from_subagent(payload),
            "planning": self.is_planning(payload),
        }
        if event == Event.PROMPT:
            report["prompt"] = clean(payload.get("prompt"), LONGEST_PROMPT + 1)  # to show a cut
        if event == Event.TOOL:
            call = ToolCall.of(payload)
            # One character more than is kept, so that a gate sees a cut
            report["command"] = clean(self.command_of(call), LONGEST_TEXT + 1)
            arguments = map(str, call.arguments.values())
            report["reads_briefing"] = any(".fleet/briefings" in each for each in arguments)
            report["staging"] = housekeeping.are_staged_files(self.files_of(call), call.cwd)
            report["read_only"] = self.is_read_only(call)
        if event in (Event.TOOL, Event.TOOL_DONE):
            report["housekeeping"] = self.is_housekeeping(ToolCall.of(payload))
        if event == Event.TOOL_DONE:
            call = ToolCall.of(payload)
            report |= self.touched_by(call)._asdict()
            report["keeps_notes"] = bool(KEEPS_NOTES.search(self.command_of(call)))
            report["stages_task"] = any(".task.md" in str(each) for each in call.arguments.values())
        if event == Event.TURN_END:
            report["answer"] = clean(self.answer(payload))
            report["background"] = self.background(payload)
            report["stop"] = self.stop_reported(hook, payload)
        if event == Event.END:
            report["farewell"] = self.farewells.get(clean(payload.get("reason")))
        if event in (Event.STATUS, Event.TOOL_DONE, Event.TURN_END):
            report["quota"] = self.quota(payload)
            usage = self.usage(payload)
            if usage:
                report.update(
                    usage_key=usage.key, usage_percent=usage.percent, usage_tokens=usage.tokens
                )
        return report

    def is_from_subagent(self, payload: Json) -> bool:
        return bool(payload.get("agent_id"))

    def is_planning(self, payload: Json) -> bool:
        return payload.get("permission_mode") == "plan"

    def may_stage(self, transcript_path: str) -> bool:
        """Whether its sandbox lets it write a file in `.fleet/restart`, with no dialog."""
        return True

    def answer(self, payload: Json) -> str:
        """The last words of the turn that has just ended."""
        return payload.get("last_assistant_message") or ""

    def background(self, payload: Json) -> list[Json] | None:
        """What still runs at the end of a turn, or None if the runtime does not say."""
        return None

    def usage(self, payload: Json) -> Usage | None:
        return None

    def quota(self, payload: Json) -> list[QuotaReading]:
        """The windows of its subscription, as it last heard of them."""
        return []

    def login(self, env: Mapping[str, str], user_file: Callable[[str], Path]) -> Login:
        """Who is signed in. `user_file` finds a file of the user's home, wherever `env` moves it."""
        return Login()

    def stop_reported(self, hook: str, payload: Json) -> Stop | None:
        """What cut short the turn whose end this hook reports, if anything did."""
        return None

    def wraps_paste(self, prompt: str) -> bool:
        """Whether the runtime put words of its own round the pasted text of a reported prompt."""
        return False

    def as_typed(self, prompt: str) -> str:
        """A reported prompt, without those words."""
        return prompt

    def is_own_prompt(self, prompt: str) -> bool:
        """Whether the runtime wrote a reported prompt itself, as when it goes on after a limit."""
        return False

    def command_of(self, call: ToolCall) -> str:
        """The shell command that a tool call runs, if it runs one."""
        tool = call.name.rpartition("__")[2].lower()  # without the name of an MCP server
        if self.command_tools and tool not in map(str.lower, self.command_tools):
            return ""
        return call.text("command", "cmd")

    def files_of(self, call: ToolCall) -> list[str]:
        """The files that a tool call reads or writes."""
        path = call.text("file_path")
        return [path] if path else []

    def files_patched_by(self, line: str) -> list[str]:
        """For a runtime that gives its shell a command of its own to edit with."""
        return []

    def touched_by(self, call: ToolCall) -> touches.Touched:
        if command := self.command_of(call):
            folder = str(Path(call.cwd, call.text("workdir", "dir_path"))) if call.cwd else ""
            line = clean(command)
            return touches.by_a_shell(line, clean(folder), self.files_patched_by(line))
        only_reads = call.name.lower() in map(str.lower, self.reading_tools)
        return touches.by_a_file_tool(list(map(clean, self.files_of(call))), call.cwd, only_reads)

    def is_housekeeping(self, call: ToolCall) -> bool:
        skill = call.text("skill", "name") if call.name.lower() == "skill" else ""
        if skill.startswith("fleet-") or housekeeping.MCP_TOOL.fullmatch(call.name):
            return True
        commands = shell.commands(self.command_of(call))
        if commands:
            return all(self.serves_handoff(command, call.cwd) for command in commands)
        return housekeeping.are_staged_files(self.files_of(call), call.cwd)

    def is_read_only(self, call: ToolCall) -> bool:
        """It changes nothing, unless for the handoff, as in `git status && fleet check FILE`."""
        if call.name.lower() in map(str.lower, self.reading_tools):
            return True
        commands = shell.commands(self.command_of(call))
        return bool(commands) and all(
            read_only.only_reads(command) or self.serves_handoff(command, call.cwd)
            for command in commands
        )

    def serves_handoff(self, command: shell.Command, cwd: str) -> bool:
        return housekeeping.serves_handoff(command, cwd)

    def output(self, hook: str, report: Json, context: str = "", deny: str = "") -> str:
        """What the hook prints."""
        if hook == "status" and report.get("usage_percent") is not None:
            return f"{report['usage_percent']:.0f}% of context used"
        if self.event_of(hook) == Event.STATUS:
            return ""
        if deny:
            return json.dumps(self.denial_output(hook, deny))
        return json.dumps(self.context_output(hook, context)) if context else ""

    def context_output(self, hook: str, text: str) -> Json:
        return {"hookSpecificOutput": {"hookEventName": hook, "additionalContext": text}}

    def denial_output(self, hook: str, reason: str) -> Json:
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": hook, **decision}}

    # Stopping

    farewells: dict[str, Farewell] = {}  # by the reason that the hook of an end gives
    parting_words = ""  # a pattern for what it leaves on the screen when a person quits
    no_such_conversation = ""  # a pattern for its refusal to resume
    reports_limits = True  # a usage limit ends its turn, or its hooks tell of it
    forgets_failed_prompt = False  # an error takes the prompt out of the conversation
    keeps_latest_prompts = False  # at a compaction, beside its summary

    def stop_unreported(self, transcript_path: str, after: float) -> tuple[Stop, float] | None:
        """A stop that no hook tells of, and its time. Times are in seconds since 1970."""
        return None
