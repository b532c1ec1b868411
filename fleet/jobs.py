"""Work that only a host can do. Anyone may ask for it; that host's worker answers.

A job is a frozen dataclass whose fields are its arguments. `fleet.service.jobs` names the function
that does it.
"""

from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import ClassVar, Generic, TypeVar, cast

from django.db.models import Q

from fleet import dispatch
from fleet.diagnosis import Finding
from fleet.errors import Problem
from fleet.models import Agent, Job
from fleet.terminal.screen_reports import ScreenReport

Answer = TypeVar("Answer")
DAY = 86400
ASK_STARTS_WITHIN = 5  # seconds


@dataclass(frozen=True)
class HostJob(Generic[Answer]):
    kind: ClassVar[str]  # stored in the job's row, so it never changes
    start_within: ClassVar[float] = 30  # seconds, after which nobody wants it any more
    must_happen: ClassVar[bool] = False  # tried again until it is done, so it must bear repeating

    def start(self, host: str, socket_path: str = "") -> Job:
        return dispatch.start_job(self.kind, host, socket_path, self.start_within, **asdict(self))

    def start_and_wait(self, host: str, *, wait: float) -> None:
        """Give the job a moment. If it is slow or fails, the caller does without."""
        with suppress(Problem):
            dispatch.result_of(self.start(host), wait)

    def ask(self, host: str, socket_path: str = "", *, wait: float) -> Answer:
        """The worker's answer. Its refusal is raised here. If none takes it up soon, it never runs."""
        within = min(wait, ASK_STARTS_WITHIN)
        job = dispatch.start_job(self.kind, host, socket_path, within, **asdict(self))
        answer = dispatch.outcome_of(job, wait) if self.acts() else dispatch.result_of(job, wait)
        return cast(Answer, answer)

    def ask_once(self, host: str, *, wait: float) -> Answer:
        """A repeat takes up the same job, if that still runs or its answer reached nobody."""
        unanswered = Q(state=Job.State.RUNNING) | Q(is_unheard=True)
        for job in Job.objects.filter(unanswered, kind=self.kind, host=host):
            if job.arguments == asdict(self):
                job.change(is_unheard=False)
                return cast(Answer, dispatch.outcome_of(job, wait))
        return self.ask(host, wait=wait)

    def acts(self) -> bool:
        """Whether it changes something, so that an asker who gave up early would do it twice."""
        return False

    def ask_at_pane_of(self, agent: Agent, *, wait: float) -> Answer:
        return self.ask(agent.host, agent.socket_path, wait=wait)


@dataclass(frozen=True)
class PaneJob(HostJob[None]):
    """A job that acts on an agent's pane. Nothing else is done for that agent meanwhile."""

    agent_id: int

    def acts(self) -> bool:
        return True


# What the core asks of a host


@dataclass(frozen=True)
class Describe(HostJob[None]):
    """Read the agent's worktree, and make `.fleet/` in it."""

    kind = "describe"
    start_within = DAY
    must_happen = True

    agent_id: int


@dataclass(frozen=True)
class Examine(HostJob[dict[str, list[Finding]]]):
    """Examine some of a host's agents. The answer is each one's findings, by its name."""

    kind = "examine agents"

    agent_ids: list[int]


@dataclass(frozen=True)
class Move(PaneJob):
    """Make a folder the agent's worktree."""

    kind = "move"

    folder: str


@dataclass(frozen=True)
class Bind(PaneJob):
    """Tie the agent to the process that runs in a pane."""

    kind = "bind"
    start_within = 10

    socket_path: str
    pane_id: str
    claimed: str = ""  # the process that a hook says it runs under, when no operator asked


@dataclass(frozen=True)
class Launch(PaneJob):
    """Start the agent's launch command, and bind it."""

    kind = "launch"

    socket_path: str


@dataclass(frozen=True)
class Revive(PaneJob):
    """Start an agent whose process is gone, in its own conversation if it can be."""

    kind = "revive"
    start_within = 600  # a whole host's agents take turns

    by: str


@dataclass(frozen=True)
class FindRevivable(HostJob[list[str]]):
    """The names of a host's agents that have crashed or are gone, however lately."""

    kind = "find revivable"


@dataclass(frozen=True)
class ReportScreen(HostJob[ScreenReport]):
    """Look at the agent's pane, for a bug report."""

    kind = "report screen"

    agent_id: int


@dataclass(frozen=True)
class OperatorJob(PaneJob):
    """An operator's act, which holds only for the screen that they saw."""

    seen: str  # that screen's fingerprint


@dataclass(frozen=True)
class AnswerDialog(OperatorJob):
    """Press one key at a dialog."""

    kind = "answer"

    key: str


@dataclass(frozen=True)
class PickOption(OperatorJob):
    """Move a dialog's pointer to one of its options, and press Enter."""

    kind = "pick option"

    position: int  # counted from 1


@dataclass(frozen=True)
class TypeAnswer(OperatorJob):
    """Put an operator's words into a dialog's text field, and press Enter."""

    kind = "type answer"

    text: str


@dataclass(frozen=True)
class Release(OperatorJob):
    """Press the Enter that was withheld from a send."""

    kind = "release"

    by: str
    send_id: int


@dataclass(frozen=True)
class Clear(OperatorJob):
    """Take a send's text out of the composer, and cancel the send."""

    kind = "clear"

    by: str
    send_id: int
