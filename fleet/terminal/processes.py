"""Finding, recognising and ending the process of a runtime."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from signal import SIGKILL, SIGTERM
from typing import NamedTuple

import psutil

from fleet.terminal import runtimes
from fleet.terminal.command_lines import without_interpreter
from fleet.terminal.runtime import Conversation, Runtime

ENDS_WITHIN = 5  # seconds, for each signal
# On macOS, psutil raises SystemError for a process that is exiting.
ENDED = (psutil.NoSuchProcess, SystemError)
UNREADABLE = (psutil.Error, SystemError)

ChildrenOf = Callable[[psutil.Process], list[psutil.Process]]


class Process(NamedTuple):
    """Pids are reused, so a process is its pid and its start time."""

    pid: int
    started: int

    @classmethod
    def of(cls, process: psutil.Process) -> "Process":
        # The public `create_time` moves when the clock is set. The kernel's own figure does not.
        started = process._proc.create_time(monotonic=True)  # type: ignore[attr-defined]
        return cls(process.pid, round(started * 100))

    @property
    def key(self) -> str:
        return f"{self.pid}-{self.started}"

    def find(self) -> psutil.Process | None:
        with suppress(*UNREADABLE):
            process = psutil.Process(self.pid)
            if Process.of(process) == self and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    def is_alive(self) -> bool:
        return self.find() is not None

    def signal(self, number: int) -> None:
        with suppress(*UNREADABLE):
            process = self.find()
            if process:
                process.send_signal(number)

    def takes_input(self) -> bool:
        """False once it has exited or was suspended, when a shell has the terminal."""
        with suppress(*UNREADABLE):
            process = psutil.Process(self.pid)
            is_awake = process.status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_STOPPED)
            return is_awake and Process.of(process) == self
        return False

    def environment(self) -> dict[str, str]:
        """With its secrets. It is empty if the process has ended, or is not ours to read."""
        with suppress(*UNREADABLE):
            process = self.find()
            return process.environ() if process else {}
        return {}

    def time_zone(self) -> str:
        """Its `TZ`. Without one, it tells the time as the system does."""
        zone = self.environment().get("TZ", "")
        return zone if re.fullmatch(r"[\w/:+,.<>-]{1,64}", zone, re.ASCII) else ""

    def stop(self) -> bool:
        """End the process and its children. True once it is known to be gone."""
        process = self.find()
        if not process:
            return True
        try:
            below = process.children(recursive=True)
            spared = set()  # a shared server that it happened to start holds other agents' work
            for each in below:
                if any(runtime.is_shared_server(argv(each)) for runtime in runtimes.built_in()):
                    spared |= {each, *each.children(recursive=True)}
            family = [Process.of(each) for each in (process, *below) if each not in spared]
        except ENDED:
            return not self.is_alive()
        return end(family, SIGTERM) or end(family, SIGKILL)


def end(family: list[Process], signal: int) -> bool:
    for member in family:
        member.signal(signal)
    deadline = time.monotonic() + ENDS_WITHIN
    while any(member.is_alive() for member in family):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def argv(process: psutil.Process) -> list[str]:
    with suppress(*UNREADABLE):
        return process.cmdline()
    return []


def is_runtime(process: psutil.Process, runtime: Runtime) -> bool:
    """By its command line, or else by the file behind it: a link or a wrapper may rename it."""
    words = argv(process)
    if runtime.runs(words):
        return True
    with suppress(*UNREADABLE):
        own_words = without_interpreter(words)
        if own_words == words:
            return runtime.runs([process.exe()])
        return runtime.runs([os.path.realpath(Path(process.cwd(), own_words[0]))])
    return False


def parents(process: psutil.Process) -> Iterator[psutil.Process]:
    """Nearest first. psutil's own lists every process, which a sandbox may forbid."""
    while (pid := process.ppid()) > 0:
        process = psutil.Process(pid)
        yield process


def children(process: psutil.Process) -> list[psutil.Process]:
    """To find them, psutil reads every process of the machine."""
    with suppress(*UNREADABLE):
        return process.children()
    return []


def census() -> ChildrenOf:
    """`children` for many: the machine's processes are read once, when the first is asked for."""

    @cache
    def by_parent() -> dict[int, list[psutil.Process]]:
        found = defaultdict(list)
        for pid in psutil.pids():
            with suppress(*UNREADABLE):
                process = psutil.Process(pid)
                found[process.ppid()].append(process)
        return found

    return lambda process: by_parent().get(process.pid, [])


def family_of(process: psutil.Process, children_of: ChildrenOf) -> Iterator[psutil.Process]:
    """Itself and all below it, parents before their children."""
    level = [process]
    while level:
        yield from level
        level = [child for each in level for child in children_of(each)]


def open_files(process: psutil.Process, children_of: ChildrenOf = children) -> Iterator[str]:
    """With those of its children, since it may be only a launcher."""
    for each in (process, *children_of(process)):
        with suppress(*UNREADABLE):
            yield from (file.path for file in each.open_files())


def conversation_of(
    process: psutil.Process, runtime: Runtime, children_of: ChildrenOf = children
) -> Conversation | None:
    """As the process itself shows, with no hook. Few runtimes need its files, or pay for them."""
    with suppress(*UNREADABLE):
        files = open_files(process, children_of)
        return runtime.conversation_of(process.pid, process.environ(), files)
    return None


def every(runtime: Runtime) -> list[psutil.Process]:
    """Of this user, in or out of tmux. A launcher stands for its child."""
    found = {}
    for process in psutil.process_iter():
        with suppress(*UNREADABLE):
            if process.uids().real == os.getuid() and is_runtime(process, runtime):
                found[process] = process.ppid()
    pids = {process.pid for process in found}
    return [process for process, parent in found.items() if parent not in pids]


def below(pane_pid: int, runtime: Runtime) -> tuple[Process, list[str]] | None:
    """The outermost runtime in a pane, with its command line."""
    with suppress(*UNREADABLE):
        for process in family_of(psutil.Process(pane_pid), children):
            if is_runtime(process, runtime) and Process.of(process).takes_input():
                return Process.of(process), argv(process)
    return None
