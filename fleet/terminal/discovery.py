"""Finding the runtimes that people have started in tmux."""

import os
import termios
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from fleet.terminal import processes, runtimes
from fleet.terminal.processes import UNREADABLE, ChildrenOf, Process
from fleet.terminal.runtime import Runtime
from fleet.terminal.tmux import Tmux

FIELDS = (
    "pid",
    "pane_id",
    "pane_pid",
    "pane_dead",
    "pane_tty",
    "session_name",
    "window_name",
    "automatic-rename",
)
LOCAL_MODES = 3  # their place among a terminal's attributes


class Sighting(NamedTuple):
    socket: str
    server_pid: int
    pane: str
    session: str
    window: str  # empty unless a person named it
    runtime: Runtime
    process: Process
    argv: list[str]
    folder: str


def on_socket(socket: str) -> list[Sighting]:
    tmux = Tmux(socket)
    if not tmux.sessions:
        return []
    # A window that is linked into several sessions is listed for each.
    rows = {row["pane_id"]: row for row in tmux.listing("list-panes -a", FIELDS)}
    sightings = []
    children_of = processes.census()
    for row in rows.values():
        with suppress(*UNREADABLE, OSError, termios.error):  # it has ended, or is another user's
            sighting = in_pane(socket, row, children_of)
            if sighting:
                sightings.append(sighting)
    return sightings


def in_pane(socket: str, row: dict[str, str], children_of: ChildrenOf) -> Sighting | None:
    """The outermost runtime, if a person could type to it. Any below it are its helpers."""
    if row["pane_dead"] == "1":
        return None
    # A runtime that a script runs for one answer leaves the terminal reading whole lines.
    with open(row["pane_tty"], "rb", 0, opener=as_visitor) as device:
        if termios.tcgetattr(device)[LOCAL_MODES] & termios.ICANON:
            return None
    first = psutil.Process(int(row["pane_pid"]))
    for process in processes.family_of(first, children_of):
        runtime = next(
            (each for each in runtimes.every() if processes.is_runtime(process, each)), None
        )
        # One in an editor's own terminal, or one that is suspended, does not get the pane's keys.
        if runtime and os.getsid(process.pid) == first.pid and Process.of(process).takes_input():
            if runtime.is_teammate(processes.argv(process)):
                return None
            return Sighting(
                socket=socket,
                server_pid=int(row["pid"]),
                pane=row["pane_id"],
                session=row["session_name"],
                window="" if row["automatic-rename"] == "1" else row["window_name"],
                runtime=runtime,
                process=Process.of(process),
                argv=processes.argv(process),
                folder=runtime.working_folder(processes.argv(process), process.cwd()),
            )
    return None


def as_visitor(path: str, flags: int) -> int:
    """Open a terminal without making it ours, and without ever waiting for it."""
    return os.open(path, flags & ~os.O_CREAT | os.O_NOCTTY | os.O_NONBLOCK)


def sockets_in(folder: str) -> list[str]:
    return sorted(str(path) for path in Path(folder).glob("*") if path.is_socket())
