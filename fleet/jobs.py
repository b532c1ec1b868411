"""Work that only a host can do. Anyone may ask for it; that host's worker answers.

A job is a frozen dataclass whose fields are its arguments. `register` ties it to the function
that does it, and mypy checks that the two agree on the arguments and on the answer.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import ClassVar, Generic, ParamSpec, TypeVar, cast

from fleet import dispatch, extensions
from fleet.errors import Problem
from fleet.models import Agent, Job

Answer = TypeVar("Answer")
Arguments = ParamSpec("Arguments")
DAY = 86400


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
        """The worker's answer. Its refusal is raised here."""
        return cast(Answer, dispatch.ask(self.kind, host, socket_path, wait, **asdict(self)))

    def ask_at_pane_of(self, agent: Agent, *, wait: float) -> Answer:
        socket_path = agent.socket.path if agent.socket else ""
        return self.ask(agent.host, socket_path, wait=wait)


def register(
    job: Callable[Arguments, HostJob[Answer]], handler: Callable[Arguments, Answer]
) -> None:
    extensions.jobs[cast(type[HostJob[Answer]], job).kind] = handler
