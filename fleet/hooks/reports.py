"""What a hook reports, and what it is told in return."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from fleet import clock
from fleet.inputs import Input
from fleet.terminal.quota import QuotaReading
from fleet.terminal.runtime import Event, Farewell, Stop

Short = Annotated[str, Field(max_length=255)]


class Background(Input):
    kind: Short  # subagent, shell or schedule
    label: Short


class HookEvent(Input):
    event: Event
    part: int = Field(1, ge=1, le=20)
    process: Short = ""
    socket: Short = ""
    pane: Short = ""
    source: Short = ""  # why a session started, or what set off a compaction
    session_id: Short = ""  # the runtime's own name for the conversation
    transcript_path: str = Field("", max_length=4096)
    subagent: bool = False  # it comes from a subagent, not from the agent itself
    planning: bool = False  # the runtime is in a mode in which it may not write files
    mode: Short = ""  # the permission mode, if its hooks name that
    answer: str = ""  # the last words of a turn
    prompt: str = ""
    command: str = ""  # of a shell tool
    housekeeping: bool = False  # a tool call that only serves the handoff
    read_only: bool = False  # a tool call that surely changes none of the work
    staging: bool = False  # a tool call that is about to write one of the staged files
    reads_briefing: bool = False  # a tool call that names a briefing's file
    read: list[str] = Field([], max_length=100)  # the files that a finished tool call names
    edited: list[str] = Field([], max_length=100)
    keeps_notes: bool = False  # it ran a command that writes a domain's notes
    stages_task: bool = False  # it names the file in which an agent says that its task is done
    staged: bool = False  # a spool, directives or to-dos wait as files. Only HTTP needs to say.
    background: list[Background] | None = Field(None, max_length=100)
    stop: Stop | None = None  # what cut the turn short
    farewell: Farewell | None = None
    usage_key: Short = ""
    usage_percent: float | None = Field(None, ge=0, le=1000)
    usage_tokens: int | None = Field(None, ge=0, le=10**12)

    @property
    def at(self) -> datetime:
        return clock.now()

    @property
    def age(self) -> float:
        return (clock.now() - self.at).total_seconds()

    @property
    def is_news(self) -> bool:
        """Other parts repeat the event, to fetch more of a long answer."""
        return self.part == 1

    @property
    def is_heard(self) -> bool:
        """Whether the hook still waits. If not, nothing that is said only once may be said."""
        return True

    @property
    def letter(self) -> str:
        """Its file's name, if it came through the mailbox."""
        return ""


class HostEvent(HookEvent):
    """One that the worker read from its host's mailbox, perhaps long after it happened."""

    happened_at: datetime
    heard: bool = True
    name: str = ""
    quota: list[QuotaReading] = []
    introductions: dict[str, str] = {}  # to the domains that it is the first to touch, by slug
    may_stage: bool = False  # found out only when a snapshot is about to be asked for

    @property
    def at(self) -> datetime:
        return self.happened_at

    @property
    def is_heard(self) -> bool:
        return self.heard

    @property
    def letter(self) -> str:
        return self.name


class Reply(Input):
    context: str = ""  # for the model to read
    deny: str = ""
