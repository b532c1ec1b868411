"""Claude Code's transcript: a tree of lines, with one line for each block of a reply."""

import re
from collections.abc import Iterable
from pathlib import Path

from fleet.terminal.payloads import Json, as_list, as_object, as_objects
from fleet.terminal.runtimes.claude.hooks import PASTE_MARK, ClaudeHooks
from fleet.terminal.transcripts.entries import Edit, Kind, PlanItem, Tokens
from fleet.terminal.transcripts.reader import Reader, can_name_a_file, key_of, plan_items_in
from fleet.terminal.transcripts.values import as_count, as_name, as_text, text_of

NO_MODEL = "<synthetic>"
# Older versions do not say where a line came from, so the CLI's own are told by how they open.
ADDED_BY_THE_CLI = re.compile(
    r"\s*(<(command-name|local-command-\w+|bash-\w+|task-notification|system-reminder"
    r"|user-memory-input|[\w-]+-hook)>|\[Request interrupted by user|Caveat: The messages below)"
)
SLASH_COMMAND = re.compile(r"<command-name>([^<]*)</command-name>")
LIMIT_WORDS = re.compile(r"(?i)limit reached|hit your .{0,20}limit")


class ClaudeReader(Reader):
    @classmethod
    def recognises(cls, record: Json) -> bool:
        if record.get("type") in ("user", "assistant"):
            return "uuid" in record and "message" in record
        if record.get("type") in ("summary", "file-history-snapshot"):
            return "leafUuid" in record or "snapshot" in record
        return "sessionId" in record and "type" in record

    def subagent_files(self, started: Iterable[str]) -> list[Path]:
        own_folder = self.path.with_suffix("") / "subagents"
        ids = filter(can_name_a_file, started)
        beside = [self.path.with_name(f"agent-{id}.jsonl") for id in ids]  # in older versions
        return [*sorted(own_folder.rglob("agent-*.jsonl")), *filter(Path.exists, beside)]

    def read(self, record: Json) -> None:
        kind = record.get("type")
        if kind not in ("user", "assistant", "attachment", "system"):
            return
        memory = self.memory
        memory.conversation = as_name(record.get("sessionId")) or memory.conversation
        memory.folder = memory.folder or as_text(record.get("cwd"))
        memory.subagent = ""
        if record.get("isSidechain"):
            memory.subagent = as_name(record.get("agentId")) or "sidechain"
        parent = as_name(record.get("parentUuid"))
        if kind == "user" and parent and not memory.subagent and is_prompt(record):
            # A prompt with the same parent as an earlier one takes that one's place.
            key = key_of(as_name(record.get("uuid")))
            if memory.prompts.get(parent, key) != key:
                self.rewind_to(memory.prompts[parent])
            self.remember_prompt(parent, key)
        self.note_time(record.get("timestamp"))
        line = as_name(record.get("uuid")) or key_of(record)
        if kind == "user":
            self.read_user(line, record)
        elif kind == "assistant":
            self.read_assistant(line, record)
        elif kind == "attachment":
            self.read_attachment(line, as_object(record.get("attachment")))
        elif record.get("subtype") == "compact_boundary":
            self.add(key_of(line), Kind.COMPACTION, "")
            memory.own["boundary"] = key_of(line)  # the summary follows
        else:
            self.add(key_of(line), Kind.NOTICE, as_typed(as_text(record.get("content"))))

    def read_user(self, line: str, record: Json) -> None:
        content = content_of(record)
        for number, block in enumerate(as_objects(content)):
            if block.get("type") != "tool_result":
                continue
            outcome = as_object(record.get("toolUseResult"))
            task = as_object(outcome.get("task"))
            task_id = as_name(task.get("id"))
            status = as_name(task.get("status")) or "pending"
            self.add(
                key_of(line, number),
                Kind.RESULT,
                text_of(block.get("content")),
                call_id=as_name(block.get("tool_use_id")),
                failed=bool(block.get("is_error")),
                started=as_name(outcome.get("agentId")),
                plan=[PlanItem(as_text(task.get("subject")), status, task_id)] if task_id else None,
            )
        text = text_of(content)
        if record.get("isCompactSummary"):
            boundary = self.memory.own.pop("boundary", "")
            if boundary:
                self.change_text(boundary, text)
            else:
                self.add(key_of(line), Kind.COMPACTION, text)
        elif is_prompt(record):
            self.add_prompt(key_of(line), as_typed(text))
        else:
            self.add(key_of(line), Kind.NOTICE, as_typed(text))

    def read_assistant(self, line: str, record: Json) -> None:
        message = as_object(record.get("message"))
        text = text_of(message.get("content"))
        if record.get("isApiErrorMessage"):
            is_limit = record.get("error") == "rate_limit" or LIMIT_WORDS.search(text)
            self.add_trouble(key_of(line), text, bool(is_limit))
            return
        if message.get("model") == NO_MODEL:
            self.add(key_of(line), Kind.NOTICE, text)
            return
        self.add(key_of(line), Kind.ANSWER, text)
        for number, block in enumerate(as_objects(message.get("content"))):
            if block.get("type") != "tool_use":
                continue
            tool = as_name(block.get("name"))
            arguments = as_object(block.get("input"))
            self.add_call(
                key_of(line, number),
                tool,
                arguments,
                as_text(arguments.get("command")) if tool in ClaudeHooks.command_tools else "",
                call_id=as_name(block.get("id")),
                edits=edits_of(tool, arguments),
                plan=plan_of(tool, arguments),
            )
        usage = as_object(message.get("usage"))
        if usage:
            self.memory.model = as_name(message.get("model"))
            tokens = Tokens(
                input=as_count(usage.get("input_tokens")),
                output=as_count(usage.get("output_tokens")),
                cache_read=as_count(usage.get("cache_read_input_tokens")),
                cache_write=as_count(usage.get("cache_creation_input_tokens")),
            )
            self.add_reply(key_of(as_name(message.get("id")) or line), tokens)

    def read_attachment(self, line: str, attachment: Json) -> None:
        if attachment.get("type") == "hook_additional_context":
            texts = map(as_text, as_list(attachment.get("content")))
            self.add(key_of(line), Kind.NOTICE, "\n".join(texts))
        elif attachment.get("type") == "queued_command":  # typed during a tool call
            text = text_of(attachment.get("prompt"))
            if is_from_a_person(attachment, text):
                self.add_prompt(key_of(line), as_typed(text))
            else:
                self.add(key_of(line), Kind.NOTICE, text)


def content_of(record: Json) -> object:
    return as_object(record.get("message")).get("content")


def is_prompt(record: Json) -> bool:
    content = content_of(record)
    has_result = any(block.get("type") == "tool_result" for block in as_objects(content))
    if has_result or record.get("isMeta") or record.get("isCompactSummary"):
        return False
    return is_from_a_person(record, text_of(content))


def is_from_a_person(record: Json, text: str) -> bool:
    origin = as_object(record.get("origin"))
    if origin:
        return origin.get("kind") == "human"
    return record.get("rowSource") not in ("local", "harness") and not ADDED_BY_THE_CLI.match(text)


def as_typed(text: str) -> str:
    """Without the marks that the CLI puts round a slash command or a paste."""
    command = text.startswith("<command-") and SLASH_COMMAND.search(text)
    if command:
        arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0]
        return f"{command[1]} {arguments}".strip()
    if "<pasted_content" in text:
        return re.sub(PASTE_MARK, "", text).strip("\n")
    return text


def edits_of(tool: str, arguments: Json) -> list[Edit]:
    path = as_text(arguments.get("file_path") or arguments.get("notebook_path"))
    if tool == "Write":
        return [Edit(path, new=as_text(arguments.get("content")))]
    if tool == "NotebookEdit":
        return [Edit(path, new=as_text(arguments.get("new_source")))]
    if tool not in ("Edit", "MultiEdit"):
        return []
    return [
        Edit(path, as_text(change.get("old_string")), as_text(change.get("new_string")))
        for change in as_objects(arguments.get("edits")) or [arguments]
    ]


def plan_of(tool: str, arguments: Json) -> list[PlanItem] | None:
    if tool == "TodoWrite":
        return plan_items_in(arguments.get("todos"), "content")
    if tool == "ExitPlanMode" and arguments.get("plan"):
        return [PlanItem(as_text(arguments["plan"]), "proposed")]
    task_id = as_name(arguments.get("taskId"))
    if tool == "TaskUpdate" and task_id:
        return [
            PlanItem(as_text(arguments.get("subject")), as_name(arguments.get("status")), task_id)
        ]
    return None
