"""OpenCode's transcript: messages, each made of parts."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from fleet.terminal.payloads import Json, as_list, as_object, as_objects
from fleet.terminal.runtimes.opencode.database import DatabaseStore, is_database
from fleet.terminal.runtimes.opencode.hooks import stop_in
from fleet.terminal.transcripts import patches
from fleet.terminal.transcripts.entries import Edit, Ending, Kind, Occasion, ReadRemark, Tokens
from fleet.terminal.transcripts.plan_files import approved_plan
from fleet.terminal.transcripts.reader import Reader, can_name_a_file, key_of, plan_items_in
from fleet.terminal.transcripts.values import as_count, as_name, as_text, call_in_short

LATEST_MILLISECOND = 32 * 10**12  # in the year 2984
DENIED = "The user rejected permission"
REFUSED = (
    "The user rejected permission to use this specific tool call with the following feedback: "
)
# The CLI words these tools' errors, and a command that fails has none. An MCP server words its own.
WORDED_BY_THE_CLI = ("bash", "edit", "write", "apply_patch", "read", "glob", "grep", "webfetch")
PLAN_APPROVED = re.compile(
    r"The plan at (.+) has been approved, you can now edit files\. Execute the plan"
)


class OpenCodeReader(Reader):
    patterns = ("opencode*.db", "ses_*.json")
    store = DatabaseStore()

    @classmethod
    def recognises(cls, record: Json) -> bool:
        id = as_name(as_object(record.get("info")).get("id"))
        return id.startswith("ses_") and "messages" in record

    def subagent_files(self, started: Iterable[str]) -> list[Path]:
        if not is_database(self.path.parent):
            return []
        return [
            self.path.with_name(id) for id in started if can_name_a_file(id.removeprefix("ses_"))
        ]

    def read(self, record: Json) -> None:
        info = as_object(record.get("info"))
        self.note_milliseconds(as_object(info.get("time")).get("created"))
        if "messages" in record:
            id = as_name(info.get("id"))
            parent = as_name(info.get("parentID"))
            self.memory.conversation = parent or id
            self.memory.subagent = id if parent else ""
            self.memory.folder = as_text(info.get("directory"))
            for message in as_objects(record["messages"]):
                self.read(message)
        elif info.get("role") == "user":
            self.read_prompt(info, as_objects(record.get("parts")))
        elif info.get("role") == "assistant":
            self.read_reply(info, as_objects(record.get("parts")))

    def note_milliseconds(self, written: object) -> None:
        if isinstance(written, int) and 0 < written < LATEST_MILLISECOND:
            self.now = datetime.fromtimestamp(written / 1000, UTC)

    def read_prompt(self, info: Json, parts: list[Json]) -> None:
        """For a skill, our plugin has noted what was typed. The text is then the skill's own."""
        said = []
        added = []
        for part in texts_among(parts):
            text = as_text(part.get("text"))
            typed = as_text(as_object(part.get("metadata")).get("typed"))
            if part.get("synthetic") or typed:
                added.append(text)
            if not part.get("synthetic"):
                said.append(typed or text)
        self.add_prompt(key_of(info.get("id")), "\n".join(said).rstrip())
        self.add(key_of(info.get("id"), "added"), Kind.NOTICE, "\n".join(added))
        # An attached file's text is synthetic too, but never comes first.
        if added and not said and (named := PLAN_APPROVED.fullmatch(as_text(parts[0].get("text")))):
            folder = Path(self.memory.folder)  # the path starts from its repository's root
            plans = (approved_plan(root / named[1], self.now) for root in (folder, *folder.parents))
            plan = ReadRemark(Occasion.PLAN, next(filter(None, plans), ""))
            self.add_remarks(key_of(info.get("id")), [plan])

    def read_reply(self, info: Json, parts: list[Json]) -> None:
        key = key_of(info.get("id"))
        usage = as_object(info.get("tokens"))
        cache = as_object(usage.get("cache"))
        tokens = Tokens(
            as_count(usage.get("input")),
            as_count(usage.get("output")) + as_count(usage.get("reasoning")),
            as_count(cache.get("read")),
            as_count(cache.get("write")),
        )
        if tokens != Tokens():
            self.memory.model = as_name(info.get("modelID")) or self.memory.model
            self.add_reply(key, tokens)

        if info.get("summary") is not True:
            for part in parts:
                if part.get("type") == "text":
                    self.note_milliseconds(as_object(part.get("time")).get("start"))
                    self.add(key_of(part.get("id")), Kind.ANSWER, as_text(part.get("text")))
                elif part.get("type") == "tool":
                    self.read_call(part, as_object(part.get("state")))
        elif info.get("finish") and not info.get("error"):
            texts = [as_text(part.get("text")) for part in texts_among(parts)]
            self.add(key, Kind.COMPACTION, "\n".join(texts))

        error = as_object(info.get("error"))
        if error and error.get("name") != "MessageAbortedError":
            stop = stop_in({"name": error.get("name"), "data": as_object(error.get("data"))})
            self.add_trouble(key_of(key, "error"), stop.message, stop.is_limit)

    def read_call(self, part: Json, state: Json) -> None:
        if state.get("status") == "pending":  # its arguments are still to come
            return
        tool = as_name(part.get("tool"))
        call_id = as_name(part.get("callID"))
        arguments = as_object(state.get("input"))
        times = as_object(state.get("time"))
        self.note_milliseconds(times.get("start"))
        self.add_call(
            key_of(part.get("id")),
            tool,
            arguments,
            as_text(arguments.get("command")) if tool == "bash" else "",
            call_id=call_id,
            edits=edits_of(tool, arguments),
            plan=plan_items_in(arguments.get("todos"), "content") if tool == "todowrite" else None,
        )
        if state.get("status") not in ("completed", "error"):
            return
        outcome = as_object(state.get("metadata"))
        ending = Ending.UNSEEN if outcome.get("exit") is None else Ending.PLAIN
        if as_text(state.get("error")).startswith(DENIED):
            ending = Ending.DENIED
        self.note_milliseconds(times.get("end"))
        self.add(
            key_of(part.get("id"), "result"),
            Kind.RESULT,
            as_text(state.get("output") or state.get("error")),
            call_id=call_id,
            failed=state["status"] == "error" or bool(outcome.get("exit")),
            ending=ending,
            started=as_name(outcome.get("sessionId")) if tool == "task" else "",
        )
        self.add_remarks(key_of(part.get("id"), "result"), remarks_in(tool, state), call_id)


def remarks_in(tool: str, state: Json) -> list[ReadRemark]:
    arguments = as_object(state.get("input"))
    error = as_text(state.get("error"))
    if tool in WORDED_BY_THE_CLI and error.startswith(REFUSED):
        words = error.removeprefix(REFUSED)
        return [ReadRemark(Occasion.REFUSAL, words, call_in_short(tool, arguments))]
    if tool != "question":
        return []
    questions = as_objects(arguments.get("questions"))
    answers = as_list(as_object(state.get("metadata")).get("answers"))
    return [
        ReadRemark(
            Occasion.ANSWER, ", ".join(map(as_text, as_list(chosen))), as_text(each.get("question"))
        )
        for each, chosen in zip(questions, answers, strict=False)
    ]


def texts_among(parts: list[Json]) -> list[Json]:
    return [part for part in parts if part.get("type") == "text"]


def edits_of(tool: str, arguments: Json) -> list[Edit]:
    path = as_text(arguments.get("filePath"))
    if tool == "write":
        return [Edit(path, new=as_text(arguments.get("content")))]
    if tool == "edit":
        return [
            Edit(path, as_text(arguments.get("oldString")), as_text(arguments.get("newString")))
        ]
    if tool == "apply_patch":
        return patches.edits_in(as_text(arguments.get("patchText")))
    return []
