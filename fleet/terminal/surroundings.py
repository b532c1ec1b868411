"""What a process can tell, by itself, of the tmux and the sandbox that it runs in."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from fleet.home import home, write_file
from fleet.terminal.lineage import Ancestor

FIRST_PID = "1"
NAMESPACE_FILE = "process-namespace"


def socket_folder() -> str:
    """Where tmux puts a socket unless it is given a path."""
    parent = os.environ.get("TMUX_TMPDIR") or "/tmp"
    return str(Path(parent, f"tmux-{os.getuid()}").absolute())


def own_socket() -> str:
    return os.environ.get("TMUX", "").rsplit(",", 2)[0]


def own_server_pid() -> str:
    return "".join(os.environ.get("TMUX", "").rsplit(",", 2)[1:2])


def pane_key(server_pid: object, pane_id: str) -> str:
    return f"{server_pid}{pane_id}"


def own_pane_key() -> str:
    return pane_key(own_server_pid(), os.environ.get("TMUX_PANE", ""))


def process_namespace() -> str:
    with suppress(OSError):
        return str(Path("/proc/self/ns/pid").readlink())
    return ""


def note_host_namespace() -> None:
    """For the worker, which sees the processes of all its agents."""
    write_file(home() / NAMESPACE_FILE, process_namespace())


def hides_ancestors(lineage: list[Ancestor]) -> bool:
    """Whether this process may run under others than those of `lineage`."""
    with suppress(FileNotFoundError):
        if (home() / NAMESPACE_FILE).read_text() != process_namespace():
            return True
    server_pid = own_server_pid()
    pids = {key.partition("-")[0] for key, _ in lineage}
    if sys.platform == "darwin":  # every process there descends from the first
        return FIRST_PID not in pids
    return bool(server_pid) and pids.isdisjoint({server_pid, FIRST_PID})
