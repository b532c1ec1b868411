"""Gemini CLI's transcript, in which later lines edit earlier ones.

Older versions wrote one JSON document, whose `messages` are what are now lines.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from fleet.terminal.payloads import Json, as_object, as_objects
from fleet.terminal.runtimes.gemini.hooks import LIMIT
from fleet.terminal.transcripts.entries import (
    THE_PLAN,
    Edit,
    Ending,
    Kind,
    Occasion,
    ReadRemark,
    Tokens,
)
from fleet.terminal.transcripts.plan_files import approved_plan
from fleet.terminal.transcripts.reader import Reader, can_name_a_file, key_of, plan_items_in
from fleet.terminal.transcripts.values import (
    as_count,
    as_name,
    as_text,
    as_time,
    parsed,
    spelled_out,
    text_of,
)

ADDED_BY_THE_CLI = ("<session_context>", "<hook_context>", "System: Please continue.")
ATTACHED_FILES = "\n--- Content from referenced files ---"
THANKS_FOR_THE_SUMMARY = "Got it. Thanks for the additional context!"
ENDED = ("success", "error", "cancelled")
EXIT_CODE = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
DENIED = re.compile(r"\[Operation Cancelled\] Reason: User (denied|did not allow)")
NO_EXIT_STATUS = re.compile(
    r"^(Command (moved to|is running in) background|Command was (automatically )?cancelled|Signal: \w)",
    re.MULTILINE,
)
UUID_LENGTH = 36
PLAN_REFUSED = "Feedback: "  # these two open what the screen shows of `exit_plan_mode`
PLAN_APPROVED = "Plan approved: "
HINT = re.compile(
    r"User steering update:\n<user_input>\n(.*)\n</user_input>\nInternal instruction: ", re.DOTALL
)
UNANSWERED = "unanswered"  # in a reader's memory: the key of the last prompt, until it is answered

# A compaction has no mark. The session's id is set again, as on a resume. Then come the summary as
# if it were a prompt, the model's thanks, and the turns that are kept, under new ids.
STAGE = "stage"
REOPENED = "reopened"
COPYING = "copying"


class GeminiReader(Reader):
    patterns = ("*.jsonl", "session-*.json")
    compaction_marks = (THANKS_FOR_THE_SUMMARY.encode(),)
    prompt_or_summary: Json | None = None

    @classmethod
    def recognises(cls, record: Json) -> bool:
        is_heading = "sessionId" in record and "projectHash" in record
        return is_heading or (record.get("type") == "gemini" and "id" in record)

    def subagent_files(self, started: Iterable[str]) -> list[Path]:
        if not can_name_a_file(self.memory.conversation):
            return []
        return sorted((self.path.parent / self.memory.conversation).glob("*.jsonl"))

    @property
    def is_undecided(self) -> bool:
        return self.prompt_or_summary is not None

    def read(self, record: Json) -> None:
        own = self.memory.own
        waiting, self.prompt_or_summary = self.prompt_or_summary, None
        if waiting and words_of(record) == THANKS_FOR_THE_SUMMARY:
            self.note_time(waiting.get("timestamp"))
            self.add(self.key_for(waiting["id"]), Kind.COMPACTION, words_of(waiting))
            own[STAGE] = COPYING
        elif waiting:
            own.pop(STAGE, None)
            self.read_message(waiting)

        if "id" in record:
            if own.get(STAGE) == REOPENED and record.get("type") == "user" and words_of(record):
                self.prompt_or_summary = record
            elif own.get(STAGE) != COPYING or "tokens" in record:
                self.read_message(record)
        elif "sessionId" in record:
            self.read_heading(record)
        else:
            self.read_change(record)

    def key_for(self, id: object, *more: str) -> str:
        """An id that is no UUID is used again in other conversations."""
        name = as_name(id)
        scope = "" if len(name) == UUID_LENGTH else self.memory.subagent or self.memory.conversation
        return key_of(scope, name, *more)

    def read_heading(self, heading: Json) -> None:
        self.note_time(heading.get("startTime"))
        self.memory.conversation = as_name(heading["sessionId"])
        if heading.get("kind") == "subagent":
            self.memory.subagent = self.memory.conversation
            self.memory.conversation = as_name(self.path.parent.name)
        # The transcript has only a hash of the folder, but a file above `chats` names it.
        marker = self.path.parent.parent / ".project_root"
        folder = marker.read_text(encoding="utf-8", errors="replace") if marker.is_file() else ""
        self.memory.folder = as_text(folder.strip())
        for message in as_objects(heading.get("messages")):
            self.read_message(message)

    def read_change(self, record: Json) -> None:
        settings = as_object(record.get("$set"))
        if "sessionId" in settings:
            self.memory.own[STAGE] = REOPENED
        elif settings or "$patch" in record:
            self.memory.own.pop(STAGE, None)
        for update in as_objects(as_object(record.get("$patch")).get("updates")):
            words = words_of(update)
            if words:
                self.change_text(self.key_for(update.get("id")), words)
        if "$rewindTo" in record:
            key = self.key_for(record["$rewindTo"])
            # The CLI itself takes back a prompt whose request failed. That was still asked.
            if key != self.memory.own.get(UNANSWERED):
                self.rewind_to(key)

    def read_message(self, message: Json) -> None:
        self.note_time(message.get("timestamp"))
        id = message.get("id")
        key = self.key_for(id)
        text = words_of(message)
        match message.get("type"):
            case "user":
                self.memory.own[UNANSWERED] = key
                self.add_prompt(key, text)
                added = list(filter(is_added, parts_of(message.get("content"))))
                self.add(self.key_for(id, "added"), Kind.NOTICE, text_of(added))
                self.add_remarks(key, hints_in(message))
            case "gemini":
                self.memory.own.pop(UNANSWERED, None)
                self.add(key, Kind.ANSWER, text)
                usage = as_object(message.get("tokens"))
                if usage:
                    self.memory.model = as_name(message.get("model")) or self.memory.model
                    whole, cached = as_count(usage.get("input")), as_count(usage.get("cached"))
                    output = as_count(usage.get("output")) + as_count(usage.get("thoughts"))
                    self.add_reply(key, Tokens.of_whole_input(whole, output, cached))
                for call in as_objects(message.get("toolCalls")):
                    self.read_call(id, call)
            case "error" if "API Error" in text:
                self.add_trouble(key, text, is_limit=bool(LIMIT.search(text)))
            case "error" | "info" | "warning":
                self.add(key, Kind.NOTICE, text)

    def read_call(self, message_id: object, call: Json) -> None:
        tool = as_name(call.get("name"))
        call_id = as_name(call.get("id"))
        arguments = as_object(call.get("args"))
        command = as_text(arguments.get("command")) if tool == "run_shell_command" else ""
        self.add_call(
            self.key_for(message_id, "call", call_id),
            tool,
            arguments,
            command,
            call_id=call_id,
            edits=edits_of(tool, arguments),
            plan=plan_items_in(arguments.get("todos"), "description")
            if tool == "write_todos"
            else None,
        )
        if call.get("status") not in ENDED:
            return
        answers = [
            as_object(part.get("functionResponse")) for part in as_objects(call.get("result"))
        ]
        responses = [as_object(answer.get("response")) for answer in answers]
        output = "\n".join(spelled_out(value) for each in responses for value in each.values())
        exited_badly = bool(command and EXIT_CODE.search(output))
        self.add(
            self.key_for(message_id, "result", call_id),
            Kind.RESULT,
            output,
            call_id=call_id,
            failed=call["status"] != "success" or exited_badly,
            ending=ending_of(call, output),
            started=as_name(call.get("agentId")),
        )
        if call["status"] == "success":
            key = self.key_for(message_id, "result", call_id)
            self.add_remarks(key, self.remarks_in(call, output), call_id)

    def remarks_in(self, call: Json, output: str) -> list[ReadRemark]:
        """Only the CLI's own tools have these names: it puts a prefix on an MCP server's."""
        if call.get("name") == "ask_user":
            answers = as_object((parsed(output) or {}).get("answers"))
            questions = as_objects(as_object(call.get("args")).get("questions"))
            return [
                ReadRemark(
                    Occasion.ANSWER, as_text(answers.get(str(n))), as_text(each.get("question"))
                )
                for n, each in enumerate(questions)
            ]
        shown = as_text(call.get("resultDisplay")) if call.get("name") == "exit_plan_mode" else ""
        if shown.startswith(PLAN_REFUSED):
            return [ReadRemark(Occasion.REFUSAL, shown.removeprefix(PLAN_REFUSED), THE_PLAN)]
        if shown.startswith(PLAN_APPROVED):
            path = Path(shown.removeprefix(PLAN_APPROVED))
            approved_at = as_time(call.get("timestamp")) or self.now
            return [ReadRemark(Occasion.PLAN, approved_plan(path, approved_at))]
        return []


def ending_of(call: Json, output: str) -> Ending:
    if call["status"] == "cancelled":
        return Ending.DENIED if DENIED.match(output) else Ending.UNSEEN
    is_unseen = as_object(call.get("args")).get("is_background") or NO_EXIT_STATUS.search(output)
    return Ending.UNSEEN if is_unseen else Ending.PLAIN


def parts_of(content: object) -> list[Json]:
    return [{"text": content}] if isinstance(content, str) else as_objects(content)


def hints_in(message: Json) -> list[ReadRemark]:
    """With model steering, what is typed during a turn goes in front of the next results."""
    opening = parts_of(message.get("content"))[:1]
    hint = HINT.match(text_of(opening))
    return [ReadRemark(Occasion.DURING, hint[1])] if hint else []


def is_added(part: Json) -> bool:
    return as_text(part.get("text")).lstrip().startswith(ADDED_BY_THE_CLI)


def words_of(message: Json) -> str:
    """What its author said: no thoughts, no context from hooks, no files that `@` brought in."""
    parts = parts_of(message.get("displayContent") or message.get("content"))
    if any("functionResponse" in part for part in parts) or hints_in(message):
        return ""
    said = [part for part in parts if not is_added(part) and not part.get("thought")]
    words, attached, _ = text_of(said).partition(ATTACHED_FILES)
    return words.rstrip("\n") if attached else words


def edits_of(tool: str, arguments: Json) -> list[Edit]:
    path = as_text(arguments.get("file_path"))
    if tool == "write_file":
        return [Edit(path, new=as_text(arguments.get("content")))]
    if tool == "replace":
        old = as_text(arguments.get("old_string"))
        return [Edit(path, old, as_text(arguments.get("new_string")))]
    return []
