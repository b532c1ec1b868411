"""The processes that this one runs under. Every hook needs them, and needs them fast."""

import os
import sys

Ancestor = tuple[str, list[str]]  # a process's key, and its command line


def ancestors() -> list[Ancestor]:
    """Nearest first. Importing psutil would add a third to a hook's time, so Linux does without."""
    return from_proc() if sys.platform == "linux" else from_psutil()


def from_proc() -> list[Ancestor]:
    found, pid, ticks = [], os.getppid(), os.sysconf("SC_CLK_TCK")
    while pid > 0:
        try:
            with (
                open(f"/proc/{pid}/stat", "rb") as stat,
                open(f"/proc/{pid}/cmdline", "rb") as line,
            ):
                fields, argv = stat.read().rpartition(b")")[2].split(), os.fsdecode(line.read())
        except OSError:
            break
        found.append(
            (f"{pid}-{round(int(fields[19]) * 100 / ticks)}", argv.rstrip("\0").split("\0"))
        )
        pid = int(fields[1])
    return found


def from_psutil() -> list[Ancestor]:
    import psutil

    from fleet.terminal.processes import Process, argv

    return [(Process.of(parent).key, argv(parent)) for parent in psutil.Process().parents()]
