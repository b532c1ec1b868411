"""What every runtime's reader is built on."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fleet.errors import Problem
from fleet.terminal.payloads import Json, as_objects
from fleet.terminal.transcripts.entries import (
    Batch,
    Kind,
    Occasion,
    PlanItem,
    ReadEntry,
    ReadRemark,
    ReadReply,
    Rewind,
    Tokens,
    Trouble,
)
from fleet.terminal.transcripts.stores import FileStore
from fleet.terminal.transcripts.values import as_count, as_name, as_text, as_time, spelled_out

REMEMBERED_PROMPTS = 100
REMEMBERED_SUBAGENTS = 100
MARKED_LINES = 100


@dataclass
class Memory:
    """What a reader carries from line to line. It is stored, so it holds nobody's words."""

    conversation: str = ""  # the runtime's id for it; in a subagent's file, the parent's
    subagent: str = ""
    folder: str = ""
    model: str = ""
    window: int | None = None
    time: str = ""  # of the last line that had one
    prompts: dict[str, str] = field(default_factory=dict)  # recent keys, to find a rewind by
    started: list[str] = field(default_factory=list)  # its latest subagents
    marks: dict[str, int] = field(default_factory=dict)  # where lines begin that may be needed
    threads: dict[str, list[str]] = field(default_factory=dict)  # unnamed subagents' latest lines
    own: dict[str, str] = field(default_factory=dict)  # whatever else one runtime needs


class Reader:
    """Is given the lines of one file in order, and collects what they say in `batch`."""

    patterns: tuple[str, ...] = ("*.jsonl",)  # of the names of its files
    compaction_marks: tuple[bytes, ...] = ()  # if given, a file with a compaction has one of them
    store = FileStore()

    def __init__(self, path: Path, stored: Json | None = None) -> None:
        self.path = path
        self.memory = Memory(**(stored or {}))
        self.now = as_time(self.memory.time) or datetime.fromtimestamp(0, UTC)
        self.batch = Batch()
        self.line_start = 0  # the offset of the line that is being read

    @classmethod
    def recognises(cls, record: Json) -> bool:
        """Whether this line shows that the file is one of this runtime's transcripts."""
        raise NotImplementedError

    def read(self, record: Json) -> None:
        raise NotImplementedError

    def subagent_files(self, started: Iterable[str]) -> list[Path]:
        """Where this file's subagents write, given the ids of those that it is known to have."""
        return []

    @property
    def is_undecided(self) -> bool:
        """Whether only the next line can tell what the last one was."""
        return False

    def stored(self) -> Json:
        started = [entry.started for entry in self.batch.entries.values() if entry.started]
        self.memory.started = [*self.memory.started, *started][-REMEMBERED_SUBAGENTS:]
        self.memory.time = self.now.isoformat()
        return asdict(self.memory)

    # For `read` to call

    def note_time(self, written: object) -> None:
        self.now = as_time(written) or self.now

    def note_window(self, written: object) -> None:
        self.memory.window = as_count(written) or self.memory.window

    def add(self, key: str, kind: Kind, text: str, **details: Any) -> None:
        """A key that was added before replaces that entry. A message without words is none."""
        if (not text or text.isspace()) and kind not in (Kind.RESULT, Kind.COMPACTION):
            return
        earlier = self.batch.entries.get(key)
        at = earlier.at if earlier else self.now
        self.batch.entries[key] = ReadEntry(key, kind, text, at, self.memory.subagent, **details)
        self.batch.new_texts.pop(key, None)

    def add_prompt(self, key: str, text: str, occasion: Occasion = Occasion.NONE) -> None:
        self.add(key, Kind.PROMPT, text, by_person=not self.memory.subagent, occasion=occasion)

    def add_remarks(self, key: str, remarks: Iterable[ReadRemark], call_id: str = "") -> None:
        """`key` is that of the entry in which they were found, or of their line."""
        if self.memory.subagent:
            return
        for number, (occasion, text, about) in enumerate(remarks):
            details = {"by_person": True, "occasion": occasion, "about": about, "call_id": call_id}
            self.add(key_of(key, "remark", number), Kind.REMARK, text, **details)

    def add_trouble(self, key: str, text: str, is_limit: bool) -> None:
        self.add(key, Kind.NOTICE, text, trouble=Trouble.LIMIT if is_limit else Trouble.ERROR)

    def add_call(self, key: str, tool: str, arguments: Json, command: str, **details: Any) -> None:
        text = f"{tool} {command}" if command else f"{tool}\n{spelled_out(arguments)}"
        self.add(key, Kind.TOOL, text.strip(), tool=tool, command=command, **details)

    def add_reply(self, key: str, tokens: Tokens, **details: Any) -> None:
        """`details` are other fields of `ReadReply`, where they differ from the conversation's."""
        earlier = self.batch.replies.get(key)
        memory = self.memory
        reply = ReadReply(key, self.now, memory.model, tokens, memory.subagent, memory.window)
        vars(reply).update(details)
        if earlier:
            earlier.tokens = earlier.tokens.largest(tokens)
            earlier.cache_write_hour = max(earlier.cache_write_hour, reply.cache_write_hour)
        else:
            self.batch.replies[key] = reply

    def change_text(self, key: str, text: str) -> None:
        if key in self.batch.entries:
            self.batch.entries[key].text = text
        else:
            self.batch.new_texts[key] = text

    def mark_line(self, name: str) -> None:
        """For a line whose words a later one may need, which can come in another batch."""
        marks = self.memory.marks
        marks[name] = self.line_start
        if len(marks) > MARKED_LINES:
            del marks[min(marks, key=marks.__getitem__)]

    def marked_line(self, name: str) -> Json:
        """It is read again, since the memory holds nobody's words."""
        if name in self.memory.marks:
            with suppress(OSError, Problem), self.store.open(self.path) as lines:
                for line in lines.starting_at(self.memory.marks[name]):
                    return line.record or {}
        return {}

    def unmark_line(self, name: str) -> None:
        self.memory.marks.pop(name, None)

    def rewind_to(self, key: str) -> None:
        self.batch.rewinds.append(Rewind(key, self.now))

    def remember_prompt(self, name: str, key: str) -> None:
        prompts = self.memory.prompts
        prompts[name] = key
        if len(prompts) > REMEMBERED_PROMPTS:
            del prompts[next(iter(prompts))]


def key_of(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


def plan_items_in(items: object, text_field: str) -> list[PlanItem]:
    return [
        PlanItem(as_text(item.get(text_field)), as_name(item.get("status")))
        for item in as_objects(items)
    ]


def can_name_a_file(subagent: str) -> bool:
    """An id comes from a transcript, so it must not lead out of a folder or act as a pattern."""
    return subagent.isascii() and len(subagent) < 100 and subagent.replace("-", "").isalnum()
