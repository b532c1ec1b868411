"""The processes that this one runs under. Hooks need them, and need them fast."""

import os
import sys

Ancestor = tuple[str, list[str]]  # a process's key, and its command line
PARENT, START_TIME = 1, 19  # places in /proc/PID/stat, after the name


def ancestors() -> list[Ancestor]:
    """Nearest first. Importing psutil would add a third to a hook's time, so Linux does without."""
    if sys.platform != "linux":
        return from_psutil()
    found = []
    pid = os.getppid()
    while pid > 0:
        try:
            key, parent = key_and_parent(pid)
            with open(f"/proc/{pid}/cmdline", "rb") as line:
                argv = os.fsdecode(line.read()).rstrip("\0").split("\0")
        except OSError:
            break
        found.append((key, argv))
        pid = parent
    return found


def key_of(pid: int) -> str:
    """Empty if no process has this id."""
    if sys.platform == "linux":
        return key_and_parent(pid)[0] if os.access(f"/proc/{pid}", os.F_OK) else ""
    import psutil

    from fleet.terminal.processes import UNREADABLE, Process

    try:
        return Process.of(psutil.Process(pid)).key
    except UNREADABLE:
        return ""


def key_and_parent(pid: int) -> tuple[str, int]:
    with open(f"/proc/{pid}/stat", "rb") as stat:
        fields = stat.read().rpartition(b")")[2].split()
    started = round(int(fields[START_TIME]) * 100 / os.sysconf("SC_CLK_TCK"))
    return f"{pid}-{started}", int(fields[PARENT])


def from_psutil() -> list[Ancestor]:
    from contextlib import suppress

    import psutil

    from fleet.terminal.processes import UNREADABLE, Process, argv, parents

    found = []
    with suppress(*UNREADABLE, PermissionError):  # a sandbox may hide those outside it
        for parent in parents(psutil.Process()):
            found.append((Process.of(parent).key, argv(parent)))
    return found
