"""Finding, recognising and ending the process of a runtime."""

import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from fleet.terminal.runtime import Runtime


class Process(NamedTuple):
    """Pids are reused, so a process is its pid and its start time."""

    pid: int
    started: int

    @classmethod
    def of(cls, process: psutil.Process) -> "Process":
        # On Linux the start time moves when the clock is set; time since boot does not.
        origin = psutil.boot_time() if psutil.LINUX else 0
        return cls(process.pid, round((process.create_time() - origin) * 100))

    @property
    def key(self) -> str:
        return f"{self.pid}-{self.started}"

    def find(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if Process.of(process) == self and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    def takes_input(self) -> bool:
        """False once it has exited or was suspended, when a shell has the terminal."""
        with suppress(psutil.Error):
            process = self.find()
            return process is not None and process.status() != psutil.STATUS_STOPPED
        return False

    def stop(self, patience: float = 5.0) -> bool:
        """End the process and its children. True once it is known to be gone."""
        with suppress(psutil.NoSuchProcess):
            if process := self.find():
                family = [Process.of(each) for each in (process, *process.children(True))]
                return end(family, 15, patience) or end(family, 9, patience)
        return self.find() is None


def end(family: list[Process], signal: int, patience: float) -> bool:
    for member in family:
        with suppress(psutil.Error):
            if process := member.find():
                process.send_signal(signal)
    deadline = time.monotonic() + patience
    while any(member.find() for member in family):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def argv(process: psutil.Process) -> list[str]:
    with suppress(psutil.Error):
        return process.cmdline()
    return []


def below(pane_pid: int, runtime: Runtime) -> tuple[Process, list[str]] | None:
    """The outermost runtime in a pane, with its command line."""
    with suppress(psutil.Error):
        level = [psutil.Process(pane_pid)]
        while level:
            for process in level:
                if runtime.runs(words := argv(process)) and Process.of(process).takes_input():
                    return Process.of(process), words
            level = [child for process in level for child in process.children()]
    return None
