"""What a transcript holds, whichever runtime wrote it."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    PROMPT = "prompt"
    REMARK = "remark"  # a person's words that are no prompt: they have no hook and begin no turn
    ANSWER = "answer"
    TOOL = "tool"
    RESULT = "result"
    COMPACTION = "compaction"  # its text is the runtime's summary, if the file has it
    NOTICE = "notice"  # text that the CLI or a hook added


class Occasion(StrEnum):
    """What led to a remark. A prompt can have one too: DURING, where that fires its hook."""

    NONE = ""
    DURING = "during"  # typed during a turn
    ANSWER = "answer"  # to the CLI's question
    REFUSAL = "refusal"  # said while refusing a tool call or a plan
    APPROVAL = "approval"  # said while approving one
    PLAN = "plan"  # a plan that the person approved, whole; the agent wrote it
    GOAL = "goal"  # set with /goal


THE_PLAN = "the plan"  # what a remark is about, when it judges one


class ReadRemark(NamedTuple):
    occasion: Occasion
    text: str
    about: str = ""


class Trouble(StrEnum):
    """Why a turn ended without its answer."""

    NONE = ""
    ERROR = "error"
    LIMIT = "limit"


class Ending(StrEnum):
    """How a call ended, where `failed` does not tell. It outlasts the result's text."""

    PLAIN = ""
    UNSEEN = "unseen"  # a command went to the background or was cut off, or has no exit status
    DENIED = "denied"  # by a person


@dataclass
class Edit:
    """One stretch of a file, before and after. A file that is written whole has no `old`."""

    path: str
    old: str = ""
    new: str = ""


@dataclass
class PlanItem:
    """An item of the runtime's plan. One with an `id` changes that item and leaves the others."""

    text: str
    status: str  # the runtime's own word, such as pending, in_progress or completed
    id: str = ""


@dataclass
class ReadEntry:
    key: str  # the same wherever and however often it is read
    kind: Kind
    text: str
    at: datetime
    subagent: str = ""  # the runtime's id for it
    by_person: bool = False
    trouble: Trouble = Trouble.NONE
    call_id: str = ""  # ties a result to its call

    # Of a remark
    occasion: Occasion = Occasion.NONE
    about: str = ""  # the question that was answered, or the call that was judged, in short

    # Of a call
    tool: str = ""
    command: str = ""
    edits: list[Edit] = field(default_factory=list)
    plan: list[PlanItem] | None = None  # also of a result, where only that has the item's id

    # Of a result
    failed: bool = False
    ending: Ending = Ending.PLAIN
    started: str = ""  # the subagent that the call started


@dataclass
class Tokens:
    input: int = 0  # without those read from the cache or written to it
    output: int = 0  # with thinking
    cache_read: int = 0
    cache_write: int = 0

    @classmethod
    def of_whole_input(
        cls, whole: int, output: int, cache_read: int, cache_write: int = 0
    ) -> "Tokens":
        """For a runtime whose count of input includes the cache's."""
        return cls(max(0, whole - cache_read - cache_write), output, cache_read, cache_write)

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
        )

    def largest(self, other: "Tokens") -> "Tokens":
        """Copies of a reply differ: an early one is partial, and a fork's may be zeroed."""
        return Tokens(
            max(self.input, other.input),
            max(self.output, other.output),
            max(self.cache_read, other.cache_read),
            max(self.cache_write, other.cache_write),
        )


@dataclass
class ReadReply:
    """One call of a model."""

    key: str
    at: datetime
    model: str
    tokens: Tokens
    subagent: str = ""
    window: int | None = None  # the size of the context, if the file says
    cache_write_hour: int = 0  # those of the cache's writes that are kept longer, and cost more
    calls: int = 1  # more, where the file has only a sum


@dataclass
class Rewind:
    """The entry with this key was taken back, with all that followed it until then."""

    key: str
    until: datetime


@dataclass
class Batch:
    """What some lines of one file said. Entries and replies are by key, in the file's order."""

    entries: dict[str, ReadEntry] = field(default_factory=dict)
    replies: dict[str, ReadReply] = field(default_factory=dict)
    new_texts: dict[str, str] = field(default_factory=dict)  # for entries of earlier batches
    rewinds: list[Rewind] = field(default_factory=list)
    skipped: int = 0  # damaged lines

    def entries_and_replies(self) -> list[ReadEntry | ReadReply]:
        return [*self.entries.values(), *self.replies.values()]
