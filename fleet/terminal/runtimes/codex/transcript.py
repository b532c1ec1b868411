"""Codex's rollout. It has most things twice, as sent to the model and as shown: we take one."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fleet.errors import Problem
from fleet.terminal.payloads import Json, ToolCall, as_list, as_object, as_objects
from fleet.terminal.transcripts import compressed, patches
from fleet.terminal.transcripts.entries import Ending, Kind, Occasion, ReadRemark, Tokens
from fleet.terminal.transcripts.plan_files import approved_plan
from fleet.terminal.transcripts.reader import Reader, can_name_a_file, key_of, plan_items_in
from fleet.terminal.transcripts.values import as_count, as_name, as_text, parsed, text_of

LINE_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")
RESULTS = ("function_call_output", "custom_tool_call_output")
COMMAND_TOOLS = ("exec_command", "shell", "shell_command", "local_shell_call", "container.exec")
SCRIPT_TOOLS = ("exec", "wait")
# Older versions do not say what kind a message is, so the CLI's own are told by how they open.
ADDED_BY_THE_CLI = re.compile(
    r"<(environment_context|user_instructions|user_shell_command|subagent_notification"
    r"|turn_aborted|skill)>|# AGENTS\.md instructions"
)
EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)
REFUSAL = re.compile(r"aborted|[\w ]{0,40}\b(rejected|failed)\b")
DENIED = "rejected by user"
QUESTION_TOOL = "request_user_input"
NOTE = "user_note: "
# What the CLI types for a person who approves a plan, with the context kept or cleared
IMPLEMENT = "Implement the plan."
IMPLEMENT_AFRESH = re.compile(r"Read the approved plan at (.+) and implement it\.")
PROPOSED = "proposed plan"  # the name of a marked line
GOAL_SET = re.compile(r'^User set the goal: (".*")$', re.MULTILINE)
GOAL_CLEARED = "\nUser cleared the goal.\n"


class CodexReader(Reader):
    patterns = ("rollout-*.jsonl",)
    compaction_marks = (b'"compacted"',)

    @classmethod
    def recognises(cls, record: Json) -> bool:
        return record.get("type") in LINE_TYPES and isinstance(record.get("payload"), dict)

    def subagent_files(self, started: Iterable[str]) -> list[Path]:
        return [file for thread in started for file in self.files_of(thread)]

    def files_of(self, thread: str) -> list[Path]:
        """A thread's file lies in the folder of the day on which it began: `sessions/Y/M/D`."""
        if not can_name_a_file(thread):
            return []
        folder, name = self.path.parent, f"rollout-*{thread}.jsonl"
        if folder.name.isdecimal() and len(self.path.parents) > 4:
            folder, name = self.path.parents[3], f"*/*/*/{name}"
        return list(folder.glob(name)) or list(folder.glob(name + compressed.SUFFIX))

    def read(self, record: Json) -> None:
        payload = as_object(record.get("payload"))
        if payload.get("type") != "thread_rolled_back":
            self.note_time(record.get("timestamp"))
        match record.get("type"):
            case "session_meta":
                self.read_heading(payload)
            case "turn_context":
                self.memory.model = as_name(payload.get("model")) or self.memory.model
            case "event_msg":
                self.read_event(payload)
            case "response_item":
                self.read_item(payload)
            case "token_usage_record":
                self.memory.own["usage"] = "recorded"
                self.memory.model = as_name(payload.get("model")) or self.memory.model
                key = key_of(as_name(payload.get("response_id")) or payload)
                self.add_reply(key, tokens_in(as_object(payload.get("usage"))))
            case "compacted":
                summary = as_text(payload.get("message"))
                self.add(self.key_by_history(summary), Kind.COMPACTION, summary)

    def key_by_history(self, text: str) -> str:
        """For a line with no id. A fork's copy has another time, but the same lines before it."""
        key = key_of(self.memory.own.get("history"), text)
        self.memory.own["history"] = key
        return key

    def key_for(self, item: Json, text: str) -> str:
        id = as_name(item.get("id"))
        return key_of(id) if id else self.key_by_history(text)

    def read_heading(self, heading: Json) -> None:
        """An older fork has two: its own, and then its parent's with the copied lines."""
        memory = self.memory
        thread = as_name(heading.get("id"))
        memory.own["thread"] = thread
        memory.own["history"] = thread
        if heading.get("history_base"):
            memory.own["history"] = key_of(thread, self.now.isoformat())
            memory.own["usage"] = "recorded"
            self.note_rewind(as_object(heading["history_base"]))
        if memory.conversation:
            return
        memory.folder = as_text(heading.get("cwd"))
        memory.conversation = thread
        source = as_object(heading.get("source"))
        if heading.get("parent_thread_id") or "subagent" in source:
            memory.subagent = thread
            spawn = as_object(as_object(source.get("subagent")).get("thread_spawn"))
            parent = heading.get("session_id") or (spawn | heading).get("parent_thread_id")
            memory.conversation = as_name(parent) or thread

    def note_rewind(self, base: Json) -> None:
        """A rewind begins a new file, which says how much of an earlier one still holds."""
        for path in self.files_of(as_name(base.get("thread_id"))):
            with suppress(OSError, Problem), self.store.open(path) as lines:
                dropped = lines.starting_at(as_count(base.get("end_byte_offset")))
                payloads = (as_object(as_object(line.record).get("payload")) for line in dropped)
                items = (as_object(payload.get("item")) for payload in payloads)
                first = next((item for item in items if item.get("type") == "UserMessage"), {})
                prompt = as_name(first.get("id"))
                if prompt and path != self.path:
                    self.rewind_to(key_of(prompt))

    def read_event(self, event: Json) -> None:
        match event.get("type"):
            case "item_completed":
                self.read_shown(as_object(event.get("item")))
            case "user_message":
                self.read_prompt(event, as_text(event.get("message")))
            case "agent_message":
                text = as_text(event.get("message"))
                self.add(self.key_by_history(text), Kind.ANSWER, text)
            case "task_started":
                self.note_window(event.get("model_context_window"))
            case "token_count":
                # All that older versions have. It is repeated, and grows only with a new reply.
                info = as_object(event.get("info"))
                self.note_window(info.get("model_context_window"))
                tokens = tokens_in(as_object(info.get("last_token_usage")))
                if "usage" not in self.memory.own and tokens != Tokens():
                    total = tokens_in(as_object(info.get("total_token_usage")))
                    self.add_reply(key_of(self.memory.own.get("thread"), total), tokens)
            case "task_complete":
                self.read_error(as_object(event.get("error")))
            case "error":
                self.read_error(event)
            case "thread_rolled_back":
                turns = as_count(event.get("num_turns"))
                names = sorted(self.memory.prompts)[-turns:] if turns else []
                keys = [self.memory.prompts.pop(name) for name in names]
                if keys:
                    self.rewind_to(keys[0])

    def read_shown(self, item: Json) -> None:
        text = text_of(item.get("content"))
        if item.get("type") == "UserMessage":
            self.read_prompt(item, text)
        elif item.get("type") == "AgentMessage":
            self.add(self.key_for(item, text), Kind.ANSWER, text)
        elif item.get("type") == "Plan":
            plan = as_text(item.get("text"))
            self.add(self.key_for(item, plan), Kind.ANSWER, plan)
            self.mark_line(PROPOSED)
        elif item.get("type") in ("CommandExecution", "FileChange"):
            self.read_act(item)

    def read_act(self, item: Json) -> None:
        """It tells how a call ended, however late. For what a script did, it is all there is."""
        if item.get("source") == "user_shell":  # a person's `!command`, which is a notice
            return
        call_id = as_name(item.get("id"))
        if self.memory.own.get("last tool") in SCRIPT_TOOLS:
            changes = as_object(item.get("changes"))
            self.add_call(
                key_of("call", call_id),
                "apply_patch" if changes else "exec_command",
                changes,
                command_in(item),
                call_id=call_id,
                edits=patches.edits_reported(changes),
            )
        failed = bool(item.get("exit_code")) or item.get("status") in ("failed", "declined")
        output = as_text(item.get("aggregated_output") or item.get("stdout"))
        ending = Ending.UNSEEN if item.get("exit_code") is None else Ending.PLAIN
        if item.get("status") == "declined":
            ending, self.memory.own["declined"] = Ending.DENIED, call_id
        key = key_of("result", call_id)
        self.add(key, Kind.RESULT, output, call_id=call_id, failed=failed, ending=ending)

    def read_prompt(self, item: Json, text: str) -> None:
        key = self.key_for(item, text)
        if ADDED_BY_THE_CLI.match(text) and "client_id" not in item:
            return  # it is a notice already
        self.add_prompt(key, text)
        self.add_remarks(key, [ReadRemark(Occasion.PLAN, self.plan_approved_by(text))])
        self.unmark_line(PROPOSED)
        # Named by time, since a database need not keep the order of a JSON object
        self.remember_prompt(f"{self.now.isoformat(timespec='microseconds')} {key}", key)

    def plan_approved_by(self, prompt: str) -> str:
        if prompt == IMPLEMENT:
            proposal = as_object(self.marked_line(PROPOSED).get("payload"))
            return as_text(as_object(proposal.get("item")).get("text"))
        named = IMPLEMENT_AFRESH.fullmatch(prompt)
        return approved_plan(Path(named[1]), self.now) if named else ""

    def read_error(self, error: Json) -> None:
        text = as_text(error.get("message"))
        if not text:
            return
        is_limit = error.get("codex_error_info") == "usage_limit_exceeded" or "usage limit" in text
        self.add_trouble(self.key_by_history(text), text, is_limit)

    def read_item(self, item: Json) -> None:
        if item.get("type") in CALLS:
            self.read_call(item)
        elif item.get("type") in RESULTS:
            self.read_result(item)
        elif item.get("type") == "message":
            text = text_of(item.get("content"))
            about = as_object(item.get("internal_chat_message_metadata_passthrough"))
            kinds = as_list(about.get("content_item_kinds"))
            if item.get("role") != "user":
                is_added_by_the_cli = item.get("role") == "developer"
            elif kinds:
                is_added_by_the_cli = not any(as_text(kind).startswith("user.") for kind in kinds)
            else:
                is_added_by_the_cli = bool(ADDED_BY_THE_CLI.match(text))
            if is_added_by_the_cli:
                self.add(self.key_for(item, text), Kind.NOTICE, text)
            elif item.get("role") == "user" and "user.goal" in kinds:
                self.add_remarks(
                    self.key_for(item, text), [ReadRemark(Occasion.GOAL, goal_in(text))]
                )

    def read_call(self, item: Json) -> None:
        tool = as_name(item.get("name") or item.get("type"))
        call_id = as_name(item.get("call_id"))
        written = as_text(item.get("arguments") or item.get("input"))
        arguments = as_object(item["action"]) if "action" in item else parsed(written)
        if arguments is None:
            arguments = {"input": written}
        self.memory.own["last tool"] = tool
        if tool == QUESTION_TOOL and not as_text(item.get("namespace")).startswith("mcp"):
            self.mark_line(call_id)
        command = command_in(arguments) if tool in COMMAND_TOOLS else ""
        patch = as_text(arguments.get("input")) if tool == "apply_patch" else command
        self.add_call(
            key_of("call", call_id) if call_id else self.key_for(item, tool),
            tool,
            arguments,
            command,
            call_id=call_id,
            edits=patches.edits_in(patch),
            plan=plan_items_in(arguments.get("plan"), "step") if tool == "update_plan" else None,
        )

    def read_result(self, item: Json) -> None:
        call_id = as_name(item.get("call_id"))
        text = text_of(item.get("output"))
        fields = parsed(text) or {}
        exit_code = as_object(fields.get("metadata")).get("exit_code")
        ending = Ending.PLAIN
        if exit_code is not None:  # older versions wrap a command's output in JSON
            text = as_text(fields.get("output"))
            failed = exit_code != 0
        else:
            heading = text[:400].partition("Output:")[0]
            stated = EXIT_CODE.search(heading)
            failed = stated[1] != "0" if stated else bool(REFUSAL.match(heading))
            if self.memory.own.get("declined") == call_id or (failed and DENIED in heading):
                ending, failed = Ending.DENIED, True
            elif not stated:
                ending = Ending.UNSEEN
        self.add(
            key_of("result", call_id) if call_id else self.key_for(item, text),
            Kind.RESULT,
            text,
            call_id=call_id,
            failed=failed,
            ending=ending,
            started=as_name(fields.get("agent_id")),
        )
        if question := as_object(self.marked_line(call_id).get("payload")):
            answers = answers_to(parsed(as_text(question.get("arguments"))) or {}, fields)
            self.add_remarks(key_of("result", call_id), answers, call_id)
            self.unmark_line(call_id)


def answers_to(arguments: Json, output: Json) -> list[ReadRemark]:
    remarks = []
    for question in as_objects(arguments.get("questions")):
        answer = as_object(as_object(output.get("answers")).get(as_text(question.get("id"))))
        words = [as_text(each).removeprefix(NOTE) for each in as_list(answer.get("answers"))]
        remarks.append(
            ReadRemark(Occasion.ANSWER, "\n".join(words), as_text(question.get("question")))
        )
    return remarks


def goal_in(message: str) -> str:
    """As it was typed. The message quotes it as a JSON string."""
    quoted = GOAL_SET.search(message)
    if not quoted:
        return "/goal clear" if GOAL_CLEARED in message else ""
    fields = parsed(f'{{"goal": {quoted[1]}}}') or {}
    return f"/goal {as_text(fields.get('goal')) or quoted[1][1:-1]}"


def command_in(arguments: Json) -> str:
    return as_text(ToolCall("", arguments, "").text("cmd", "command"))


def tokens_in(usage: Json) -> Tokens:
    names = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
    return Tokens.of_whole_input(*(as_count(usage.get(name)) for name in names))
