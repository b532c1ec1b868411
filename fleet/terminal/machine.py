"""The port under the worker: all that it asks of tmux, of processes and of git goes through here.

`tests/support/machine.py` stands in for these, so that interleavings can be tried by the
thousand. Files are not behind it: the tests use real ones.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from fleet.repo import anchors, git
from fleet.terminal import processes
from fleet.terminal.processes import Process
from fleet.terminal.runtime import Runtime
from fleet.terminal.tmux import Tmux


def tmux(socket_path: str, timeout: float = 3.0) -> Tmux:
    return Tmux(socket_path, timeout)


def process(pid: int, started: int) -> Process:
    return Process(pid, started)


def runtime_below(pane_pid: int, runtime: Runtime) -> tuple[Process, list[str]] | None:
    """The outermost runtime in a pane, with its command line."""
    return processes.below(pane_pid, runtime)


def repository(worktree: Path) -> str:
    """The name by which all clones of a repository are known."""
    return git.repository(worktree)


def probe(
    worktree: Path,
    lookups: anchors.Lookups | None,
    cited: Iterable[str],
    since: str,
    project: Mapping[str, list[str]],
    began: float,
) -> anchors.Anchors:
    return anchors.probe(worktree, lookups, cited, since, project, began)
