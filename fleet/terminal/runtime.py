"""What the rest of the product asks of a runtime. The defaults suit what most CLIs do.

Each runtime answers in its own folder under `runtimes/`.
"""

import json
import os
import re
from collections.abc import Callable, Mapping
from enum import StrEnum
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fleet.terminal import command_lines, housekeeping, read_only, shell, touches
from fleet.terminal.command_lines import Flags, is_flag
from fleet.terminal.composer import new_line
from fleet.terminal.menus import Menu, Option
from fleet.terminal.payloads import (
    LONGEST_NAME,
    LONGEST_PATH,
    LONGEST_PROMPT,
    LONGEST_TEXT,
    ToolCall,
    as_object,
    as_objects,
    clean,
)
from fleet.terminal.payloads import Json as Json
from fleet.terminal.quota import Login, QuotaReading
from fleet.terminal.screen import PaneState, Reading, Screen, squeeze

if TYPE_CHECKING:
    from fleet.install.installed import Installed
    from fleet.terminal.processes import Process
    from fleet.terminal.transcripts.reader import Reader

MCP_SERVER = "fleet"  # its name in a runtime's settings
MCP_WAIT_SECONDS = 540  # the longest that one of its tools waits
KEEPS_NOTES = re.compile(r"fleet'? adepts (found|refresh|journal|handoff) ")
UNKNOWN_MODE = "unknown"
AS_STARTED = "as-started"  # the mode of one whose flags and settings still decide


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


class Conversation(NamedTuple):
    id: str
    transcript_path: str = ""


class Skill(NamedTuple):
    name: str
    description: str
    body: str


class Obstacle(NamedTuple):
    """Why a runtime does not run hooks that are installed."""

    evidence: str
    mend: str


class Runtime:
    name: str
    label: str
    tested_version = ""  # the newest that the suite of behaviour has passed on

    # The screen

    enter_pause = 0.0
    turn_lag = 0.0  # seconds that it may take, beyond the usual, to draw a turn that has begun
    commands = {"compact": "/compact", "clear": "/clear"}
    compacted: str  # patterns for a line of the transcript
    compact_failed: str
    banner: str
    skill_signs_with_a_menu = "$"  # a skill's name alone, after one of these, opens a menu
    longest_text: int | None = None  # in bytes, if a longer paste would not reach the model
    refused_text = {
        r"(?:^|\s)[@$]\S*\Z": "ends in @word or $word, so Enter would pick a completion"
    }

    def read(self, screen: Screen) -> Reading:
        raise NotImplementedError

    def lookalike_view(self, screen: Screen, process: "Process", transcript_path: str) -> str:
        """As `Reading.view`, where only its files tell a screen from its own conversation's."""
        return ""

    def menu(self, screen: Screen) -> Menu | None:
        """The options of the dialog that is open, if it has any and keys would reach them."""
        return None

    own_words_option = ""  # a pattern for the label of the option that takes a typed answer
    key_that_opens_a_field = ""  # at that option, unless it is a field itself

    def option_for_own_words(self, menu: Menu) -> Option | None:
        """A model's own options come first, and may be worded alike."""
        if not self.own_words_option:
            return None
        alike = [each for each in menu.options if re.match(self.own_words_option, each.label)]
        return alike[-1] if alike else None

    def dialog_field(self, screen: Screen) -> str | None:
        """What a dialog's text field holds. None unless keys would surely go into one."""
        return None

    def key_that_picks(self, option: Option) -> str:
        """The key for an option that the pointer is at."""
        return "Enter"

    def erasing(self, composer: str) -> tuple[str, int]:
        """A key that deletes what the composer shows, or its last line, and how often to press it."""
        return "BSpace", len(composer)

    def folds_to(self, composer: str, text: str) -> bool:
        """Whether the composer is the one placeholder that pasting `text` would leave."""
        raise NotImplementedError

    def shows(self, reading: Reading, text: str) -> bool:
        """Whether the composer holds `text` and nothing else."""
        seen = squeeze(reading.composer)
        ours = squeeze(text)
        if reading.clipped and len(seen) > 20 and ours.endswith(seen):
            return True
        return seen == ours or self.folds_to(seen, text)

    def outcome(self, action: str, before: Reading, after: Reading) -> tuple[bool, str] | None:
        """How the screen says that an action ended: (succeeded, the line), or None so far."""
        if after.state not in (PaneState.READY, PaneState.DRAFT):
            return None
        if action == "clear":
            if self.began_afresh(before.transcript, after.transcript):
                return True, "the screen shows a new conversation"
            return None
        for succeeded, pattern in ((False, self.compact_failed), (True, self.compacted)):
            line = new_line(pattern, before.transcript, after.transcript)
            if line:
                return succeeded, line
        return None

    def began_afresh(self, before: tuple[str, ...], after: tuple[str, ...]) -> bool:
        was_redrawn = len(after) < len(before) or after[:1] != before[:1]
        return was_redrawn and any(re.search(self.banner, line) for line in after)

    # Hooks. These depend on the payload alone, so that any process of the host can call them.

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

    def touched_by(self, call: ToolCall) -> touches.Touched:
        if command := self.command_of(call):
            folder = str(Path(call.cwd, call.text("workdir", "dir_path"))) if call.cwd else ""
            return touches.by_a_shell(clean(command), clean(folder))
        only_reads = call.name.lower() in map(str.lower, self.reading_tools)
        return touches.by_a_file_tool(list(map(clean, self.files_of(call))), call.cwd, only_reads)

    def is_housekeeping(self, call: ToolCall) -> bool:
        if housekeeping.MCP_TOOL.fullmatch(call.name):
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

    # The transcript. A runtime with no reader has none.

    @property
    def transcript_reader(self) -> "type[Reader] | None":
        """Import it here, since hooks load a runtime too, and must start quickly."""
        return None

    # Stopping and coming back

    farewells: dict[str, Farewell] = {}  # by the reason that the hook of an end gives
    parting_words = ""  # a pattern for what it leaves on the screen when a person quits
    no_such_conversation = ""  # a pattern for its refusal to resume
    reports_limits = True  # a usage limit ends its turn, or its hooks tell of it
    resume_newest: tuple[str, ...] = ()  # each resumes its folder's newest conversation
    resumes_elsewhere = True  # else a conversation stays in the folder in which it began
    forgets_failed_prompt = False  # an error takes the prompt out of the conversation
    keeps_latest_prompts = False  # at a compaction, beside its summary

    def stop_unreported(self, transcript_path: str, after: float) -> tuple[Stop, float] | None:
        """A stop that no hook tells of, and its time. Times are in seconds since 1970."""
        return None

    def conversation_of(
        self, pid: int, env: Mapping[str, str], open_files: list[str]
    ) -> Conversation | None:
        """The one that a running process is in, if that shows without a hook."""
        return None

    def resume_arguments(self, conversation: str) -> list[str]:
        """None at all, if it cannot resume."""
        return []

    def resumes_newest(self, argv: list[str]) -> bool:
        """One of those words, with no conversation's name after it"""
        return any(
            word in self.resume_newest
            and (is_flag(following) or word in self.flags.switches.split())
            for word, following in pairwise([*argv, "--"])
        )

    def revival_command(self, argv: list[str], conversation: str) -> list[str]:
        """A launch command, for this conversation or else a new one. Never its folder's newest."""
        resume = self.resume_arguments(conversation) if conversation else []
        parts = self.split_command(argv)
        if not parts:  # a script, whose words we cannot read
            return [*argv, *resume]
        start, arguments = parts
        return [*start, *resume, *self.flags.lasting(arguments)]

    # The mode that a person chooses in a session. It is named in the runtime's own words.

    mode_flags: tuple[str, ...] = ()  # those that set it. A runtime with none has no modes.
    mode_file = ""  # a pattern for its transcript's path, if that tells and the screen does not

    def mode_shown(self, screen: Screen) -> str:
        """Nothing, if this screen does not say."""
        return ""

    def mode_written(self, transcript_path: str) -> str:
        return ""

    def with_mode(self, arguments: list[str], mode: str, resumes: bool) -> list[str] | None:
        """The arguments that start it in this mode. None if there are none."""
        return None

    # Installing

    settings_file: str  # from the top of a project
    user_settings_file: str  # from the user's home
    skills_folder: str  # from either
    user_skills_folder = ""  # from the user's home, if it has another name there
    loads_new_hooks = False  # without a restart
    hooks_key = "hooks"  # the setting that names them
    hook_files: dict[str, Path] = {}  # what else its hooks need in `FLEET_HOME/hooks`, by name
    hook_options: Json = {"timeout": 60}
    status_line_key = ""  # the setting whose command is told how full the context is
    settings_allow_comments = False
    folder_variable = ""  # the environment variable that moves...
    movable_folder = ""  # ...this folder of the user's home, or else the whole home
    # What it does in a linked git worktree
    reads_only_main_checkout = False
    prefers_main_checkout = False

    def handler(self, hook: str, command: str) -> Json:
        return {"type": "command", "command": command, **self.hook_options}

    def handlers(self, hook: str, command: str) -> list[Json]:
        """A hook's output is cut at some length, so a briefing may need several."""
        commands = [f"{command} {hook}"]
        if self.events[hook] == self.briefs_on:
            commands += [f"{command} {hook} {part}" for part in range(2, self.briefing_parts + 1)]
        return [self.handler(hook, each) for each in commands]

    def settings(self, command: str) -> Json:
        """What to merge into the runtime's settings, given the command that runs our hook."""
        return {"hooks": {hook: [{"hooks": self.handlers(hook, command)}] for hook in self.events}}

    def hook_entries(self, settings: Json) -> list[tuple[str, Json]]:
        """Each hook in a settings file, with each entry that may give it a command."""
        return [
            (hook, entry)
            for hook, groups in as_object(settings.get(self.hooks_key)).items()
            for group in as_objects(groups)
            for entry in as_objects(group.get("hooks"))
        ]

    def extra_settings(self, skills: list[Skill], for_project: bool) -> Json:
        """More to merge, which depends on what is installed and where."""
        return {}

    def without_our_rules(self, settings: Json) -> Json:
        """Less what `settings` adds besides commands, as any version wrote it."""
        return settings

    def extra_files(self, for_project: bool) -> dict[str, str]:
        """The files of our own that it needs beside the skills: each one's name and text."""
        return {}

    def skill_file(self, skill: Skill) -> tuple[str, str]:
        head = f'---\nname: {skill.name}\ndescription: "{skill.description}"\n---\n\n'
        return f"{self.skills_folder}/{skill.name}/SKILL.md", head + skill.body

    # Registering our MCP server, which is a part of installing

    mcp_file = ""  # from the top of a project. A runtime with none runs no servers.
    mcp_key = "mcpServers"
    mcp_options: Json = {}  # beside the server's command

    def mcp_entry(self, program: str, arguments: list[str]) -> Json:
        return {"command": program, "args": arguments, **self.mcp_options}

    def user_mcp_file(self, is_moved: bool) -> str:
        """From the user's home. `is_moved` says that `folder_variable` is set."""
        return self.mcp_file

    def mcp_permissions(self, for_project: bool) -> Json:
        """What to merge into the settings, so that our tools open no dialog."""
        return {}

    # Examining

    gives_context_share = False  # whether `usage` can have a percentage
    compacts_itself_at: int | None = None  # a percentage, if its default is well short of full
    compacts_when_idle_at: int | None = None  # in tokens, however large its window is
    merges_equal_hooks = False  # a command that two settings files name runs once
    accepting_hooks = "Accept the hooks if it asks."

    def hooks_turned_off(self, installed: "Installed") -> Obstacle | None:
        return None

    def hooks_not_accepted(self, installed: "Installed") -> Obstacle | None:
        return None

    # Launching

    program: str
    process_names: tuple[str, ...]
    required_flags: tuple[str, ...] = ()
    flags_reason = ""
    late_dialog_seconds = 0.0  # for which it may show a composer, and then ask a first question
    flags_advice = ""  # for whoever starts it again with them
    # These keep a start of ours from stopping at a question, and give it no power.
    unattended_flags: tuple[tuple[str, ...], ...] = ()
    unattended_variables: dict[str, str] = {}
    packages: tuple[str, ...] = ()  # patterns for its file's path, where that has another name
    flags = Flags()
    folder_flags: tuple[str, ...] = ()  # they name where it works, if its process stays elsewhere

    session_variables: tuple[str, ...] = ()  # it sets one of these for the commands that it runs
    hosted_variable = ""  # and this one, if the conversation has moved into a shared server

    def is_teammate(self, argv: list[str]) -> bool:
        """One that another session has started in a pane, and will end. It is no agent."""
        return False

    def is_shared_server(self, argv: list[str]) -> bool:
        """One that hosts the conversations of many panes, though it is the child of one."""
        return False

    def panes_showing(self, env: Mapping[str, str]) -> list[int]:
        """For a program in a hosted conversation: the pids whose own conversation that is."""
        return []

    def runs(self, argv: list[str]) -> bool:
        """Whether a command line is this runtime, directly or through an interpreter."""
        path = command_lines.program_of(argv)
        is_packaged = any(re.search(pattern, path) for pattern in self.packages)
        return is_packaged or command_lines.plain_name(path) in self.process_names

    def split_command(self, argv: list[str]) -> tuple[list[str], list[str]] | None:
        """The words up to its program, with any wrapper's, and its own arguments."""
        if self.runs(argv):
            end = len(argv) - len(command_lines.without_interpreter(argv)) + 1
            return argv[:end], argv[end:]
        ends = [
            position + 1
            for position, word in enumerate(argv)
            if self.runs([word]) and ("/" not in word or Path(word).is_file())
        ]
        may_be_a_value = len(ends) > 1 and re.match(r"--?\w", argv[ends[-1] - 2])
        if not ends or may_be_a_value:
            return None
        return argv[: ends[-1]], argv[ends[-1] :]

    def unattended(self, argv: list[str]) -> list[str]:
        """The command with `unattended_flags`. A script might not take them, and gets none."""
        parts = self.split_command(argv)
        if not parts:
            return argv
        start, arguments = parts
        # After a subcommand, and before its own flags, which so outrank ours
        end = next((at for at, word in enumerate(arguments) if is_flag(word)), len(arguments))
        lacking = [flag for flag in self.unattended_flags if flag[-1] not in arguments]
        return [*start, *arguments[:end], *chain(*lacking), *arguments[end:]]

    def working_folder(self, argv: list[str], cwd: str) -> str:
        return os.path.realpath(Path(cwd, command_lines.value_of(self.folder_flags, argv)))

    def restart_command(self, argv: list[str]) -> list[str]:
        """What starts a running process's like again, with its flags, in a new conversation."""
        path, *arguments = command_lines.without_interpreter(argv)
        # Any other file belongs to one version, or needs the launcher that ran it.
        program = path if path.rpartition("/")[2] == self.program else self.program
        kept = self.flags.lasting(arguments)
        missing = [flag for flag in self.required_flags if flag not in kept]
        return [program, *missing, *kept]
