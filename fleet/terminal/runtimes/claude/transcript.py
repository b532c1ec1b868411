"""Claude Code's transcript: a tree of lines, with one line for each block of a reply."""

import re
from collections.abc import Iterable
from pathlib import Path

from fleet.terminal.payloads import Json, as_list, as_object, as_objects
from fleet.terminal.runtimes.claude import remarks, sidechains
from fleet.terminal.runtimes.claude.hooks import PASTE_MARK, ClaudeHooks
from fleet.terminal.transcripts.entries import (
    Edit,
    Ending,
    Kind,
    Occasion,
    PlanItem,
    ReadRemark,
    Tokens,
)
from fleet.terminal.transcripts.reader import Reader, can_name_a_file, key_of, plan_items_in
from fleet.terminal.transcripts.values import as_count, as_name, as_text, text_of

NO_MODEL = "<synthetic>"
# Older versions do not say where a line came from, so the CLI's own are told by how they open.
ADDED_BY_THE_CLI = re.compile(
    r"\s*(<(command-name|local-command-\w+|bash-\w+|[\w-]+-notification|system-reminder"
    r"|user-memory-input|[\w-]+-hook)>|<teammate-message "
    r"|\[Request interrupted by user|Caveat: The messages below)"
)
SLASH_COMMAND = re.compile(r"<command-name>([^<]*)</command-name>")
COMMAND = re.compile(r"/[\w:-]+(\s|$)")
TAKE_WORDS = ("/goal", "/plan", "/compact")
FEWEST_WORDS = 3  # that make a remark of any other built-in command
QUEUED = "queued "  # opens the name of a marked line
ABSORBED = "absorbed "
SIDE_CALLS = ("advisor_message", "compaction")
DENIED = "The user doesn't want to proceed with this tool use."
NO_EXIT_STATUS = re.compile(
    r"Command (running in background|was manually backgrounded|did not complete|timed out)"
    r"|(Exit code \d+\n)?\[Request interrupted"
)
LIMIT_WORDS = re.compile(r"(?i)limit reached|hit your .{0,20}limit")


class ClaudeReader(Reader):
    compaction_marks = (b'"compact_boundary"', b'"isCompactSummary"')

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
        if kind == "queue-operation":
            self.memory.subagent = ""
            self.read_queue_operation(record)
        if kind not in ("user", "assistant", "attachment", "system"):
            return
        memory = self.memory
        memory.conversation = as_name(record.get("sessionId")) or memory.conversation
        memory.folder = memory.folder or as_text(record.get("cwd"))
        memory.subagent = ""
        if record.get("isSidechain"):
            memory.subagent = as_name(record.get("agentId")) or sidechains.subagent_of(
                memory, record
            )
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
            self.read_notice(key_of(line), record, as_text(record.get("content")))

    def read_user(self, line: str, record: Json) -> None:
        content = content_of(record)
        results = [each for each in enumerate(as_objects(content)) if is_result(each[1])]
        for number, block in results:
            self.read_result(key_of(line, number), record, block)
        if results:
            return
        key = key_of(line)
        text = text_of(content)
        if record.get("isCompactSummary"):
            boundary = self.memory.own.pop("boundary", "")
            if boundary:
                self.change_text(boundary, text)
            else:
                self.add(key, Kind.COMPACTION, text)
        elif plan := remarks.plan_requested_by(record, text):
            self.add(key, Kind.NOTICE, text)
            self.add_remarks(key, plan)
        elif is_prompt(record):
            self.add_prompt(key, as_typed(text))
        else:
            self.read_notice(key, record, text)
        if not self.leave_queue(text) and is_prompt(record) and not self.memory.subagent:
            for name in self.queue():  # it was typed at an idle CLI, so these are lost
                self.unmark_line(name)

    def read_notice(self, key: str, record: Json, text: str) -> None:
        typed = as_typed(text)
        self.add(key, Kind.NOTICE, typed)
        is_typed = not (record.get("isMeta") or record.get("origin") or is_for_a_tool(record))
        if is_typed and text.startswith("<command-"):
            self.add_remarks(key, remarks_with_command(typed))

    def read_result(self, key: str, record: Json, result: Json) -> None:
        call_id = as_name(result.get("tool_use_id"))
        outcome = as_object(record.get("toolUseResult"))
        unnamed = sidechains.ended_by(self.memory, call_id)
        item = as_object(outcome.get("task"))
        item_id = as_name(item.get("id"))
        status = as_name(item.get("status")) or "pending"
        text = text_of(result.get("content"))
        self.add(
            key,
            Kind.RESULT,
            text,
            call_id=call_id,
            failed=bool(result.get("is_error")),
            ending=ending_of(result, text, outcome),
            started=as_name(outcome.get("agentId")) or unnamed,
            plan=[PlanItem(as_text(item.get("subject")), status, item_id)] if item_id else None,
        )
        if remarks.may_hold_remarks(record, result):
            blocks = as_objects(content_of(self.marked_line(call_id)))
            call = next((block for block in blocks if block.get("id") == call_id), {})
            self.add_remarks(key, remarks.remarks_in(record, result, call), call_id)
        self.unmark_line(call_id)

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
        self.forget_absorbed()
        if text:
            self.add(key_of(line), Kind.ANSWER, text)
        for number, block in enumerate(as_objects(message.get("content"))):
            if block.get("type") != "tool_use":
                continue
            tool = as_name(block.get("name"))
            arguments = as_object(block.get("input"))
            call_id = as_name(block.get("id"))
            self.mark_line(call_id)
            sidechains.note_call(self.memory, call_id, tool, arguments)
            self.add_call(
                key_of(line, number),
                tool,
                arguments,
                as_text(arguments.get("command")) if tool in ClaudeHooks.command_tools else "",
                call_id=call_id,
                edits=edits_of(tool, arguments),
                plan=plan_of(tool, arguments),
            )
        usage = as_object(message.get("usage"))
        if usage:
            self.memory.model = as_name(message.get("model"))
            self.read_usage(as_name(message.get("id")) or line, usage)

    def read_usage(self, reply: str, usage: Json) -> None:
        """Its totals leave out what the server asked of an advisor, or spent on a summary."""
        self.add_reply(key_of(reply), tokens_in(usage), cache_write_hour=kept_an_hour(usage))
        for number, call in enumerate(as_objects(usage.get("iterations"))):
            if call.get("type") in SIDE_CALLS:
                self.add_reply(
                    key_of(reply, number),
                    tokens_in(call),
                    cache_write_hour=kept_an_hour(call),
                    model=as_name(call.get("model")) or self.memory.model,
                    subagent=call["type"],  # so it is not taken for the size of the context
                )

    def read_attachment(self, line: str, attachment: Json) -> None:
        if attachment.get("type") == "hook_additional_context":
            texts = map(as_text, as_list(attachment.get("content")))
            self.add(key_of(line), Kind.NOTICE, "\n".join(texts))
        elif attachment.get("type") == "queued_command":  # typed during a tool call
            text = text_of(attachment.get("prompt"))
            self.leave_queue(text)
            if self.memory.own.pop(absorbed(text), ""):
                return
            is_a_prompt = attachment.get("commandMode", "prompt") == "prompt"
            if is_a_prompt and not attachment.get("isMeta") and is_from_a_person(attachment, text):
                self.add_prompt(key_of(line), as_typed(text), Occasion.DURING)
            else:
                self.add(key_of(line), Kind.NOTICE, text)

    def read_queue_operation(self, record: Json) -> None:
        """Older versions have no other record of a message that joined a running turn.

        It is `remove`d when the model gets it. After `dequeue` it is an ordinary prompt.
        """
        text = text_of(record.get("content"))
        match record.get("operation"):
            case "enqueue" if not COMMAND.match(text):
                self.mark_line(f"{QUEUED}{self.line_start}")
            case "popAll":  # taken back. The notice tells what became of its hook's prompt.
                self.leave_queue(text)
                self.note_time(record.get("timestamp"))
                self.add(key_of(record), Kind.NOTICE, as_typed(text))
            case "remove":
                queued = self.leave_queue(text or None)
                text = text_of(queued.get("content"))
                # With a reason, an attachment follows if the model got it. Tags are the CLI's,
                # and so is the record of a task that it runs in the background.
                is_the_clis = text.lstrip().startswith(("<", '{"task_id":'))
                if text and "reason" not in record and not is_the_clis:
                    self.note_time(queued.get("timestamp"))
                    key = key_of(queued.get("timestamp"), text)
                    self.add_remarks(key, [ReadRemark(Occasion.DURING, text)])
                    self.memory.own[absorbed(text)] = key

    def queue(self) -> list[str]:
        marks = self.memory.marks
        return sorted((name for name in marks if name.startswith(QUEUED)), key=marks.__getitem__)

    def leave_queue(self, text: str | None) -> Json:
        """Returns the line that queued this text, or else the oldest if no text is named."""
        for name in self.queue():
            queued = self.marked_line(name)
            if text is None or text_of(queued.get("content")).strip() == text.strip():
                self.unmark_line(name)
                return queued
        return {}

    def forget_absorbed(self) -> None:
        """An attachment that repeats such a message comes before the model's next reply."""
        own = self.memory.own
        for name in [name for name in own if name.startswith(ABSORBED)]:
            del own[name]


def ending_of(result: Json, text: str, outcome: Json) -> Ending:
    """It reports no error for some statuses that it has an interpretation of, such as grep's 1."""
    if result.get("is_error") and text.startswith(DENIED):
        return Ending.DENIED
    marks = ("backgroundTaskId", "interrupted", "returnCodeInterpretation")
    is_unseen = any(map(outcome.get, marks)) or NO_EXIT_STATUS.match(text)
    return Ending.UNSEEN if is_unseen else Ending.PLAIN


def tokens_in(usage: Json) -> Tokens:
    return Tokens(
        input=as_count(usage.get("input_tokens")),
        output=as_count(usage.get("output_tokens")),
        cache_read=as_count(usage.get("cache_read_input_tokens")),
        cache_write=as_count(usage.get("cache_creation_input_tokens")),
    )


def kept_an_hour(usage: Json) -> int:
    written = as_count(as_object(usage.get("cache_creation")).get("ephemeral_1h_input_tokens"))
    return written and min(written, as_count(usage.get("cache_creation_input_tokens")))


def absorbed(text: str) -> str:
    return ABSORBED + key_of(text.strip())


def content_of(record: Json) -> object:
    return as_object(record.get("message")).get("content")


def is_result(block: Json) -> bool:
    return block.get("type") == "tool_result"


def is_for_a_tool(record: Json) -> bool:
    """As when the model runs a skill."""
    return "sourceToolUseID" in record or any(map(is_result, as_objects(content_of(record))))


def is_prompt(record: Json) -> bool:
    if is_for_a_tool(record) or record.get("isMeta") or record.get("isCompactSummary"):
        return False
    return is_from_a_person(record, text_of(content_of(record)))


def remarks_with_command(typed: str) -> list[ReadRemark]:
    """Most built-in commands take the name of a setting, which says nothing about the work."""
    command, *arguments = typed.split() or [""]
    if len(arguments) < (1 if command in TAKE_WORDS else FEWEST_WORDS):
        return []
    return [ReadRemark(Occasion.GOAL if command == "/goal" else Occasion.NONE, typed)]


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
