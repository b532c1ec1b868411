"""What this app asks of a host. `fleet.service.jobs` names the function that does each."""

from collections.abc import Iterable
from dataclasses import dataclass

from fleet.jobs import DAY, HostJob
from fleet.repo.anchors import Anchors, Lookups


@dataclass(frozen=True)
class Ground(HostJob[None]):
    """Check a snapshot against its repository."""

    kind = "ground"

    snapshot_id: int


@dataclass(frozen=True)
class Probe(HostJob[Anchors]):
    """Read the facts of a repository."""

    kind = "probe"

    worktree: str
    repository: str = ""
    lookups: Lookups | None = None
    cited: Iterable[str] = ()
    since: str = ""
    began: float = 0


@dataclass(frozen=True)
class PrepareBriefing(HostJob[None]):
    """Probe again, and rewrite the agent's briefing file."""

    kind = "prepare briefing"

    agent_id: int


@dataclass(frozen=True)
class Preview(HostJob[str]):
    """Say what is wrong with the snapshot that the agent has just staged."""

    kind = "preview"

    agent_id: int


@dataclass(frozen=True)
class CollectOutbox(HostJob[None]):
    """Take the spool, directives and to-dos that the agent has staged."""

    kind = "outbox"
    start_within = 30 * DAY
    must_happen = True

    agent_id: int


@dataclass(frozen=True)
class WriteGates(HostJob[None]):
    """Copy the agent's gates to where its hooks read them."""

    kind = "gates"
    start_within = 30 * DAY
    must_happen = True

    agent_id: int


@dataclass(frozen=True)
class PurgeFiles(HostJob[None]):
    """Remove the host's copies of a purged snapshot."""

    kind = "purge files"
    start_within = 365 * DAY
    must_happen = True

    agent_id: int
    sha256: str


@dataclass(frozen=True)
class FetchBundle(HostJob[str]):
    """Bring a transfer's commits and files into the agent's worktree, and say what came."""

    kind = "fetch bundle"

    agent_id: int
    bundle_id: int

    def acts(self) -> bool:
        return True


@dataclass(frozen=True)
class ReadStint(HostJob[None]):
    """Store what a task that is under way has changed so far."""

    kind = "read stint"

    stint_id: int
