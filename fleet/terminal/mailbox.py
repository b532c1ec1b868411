"""The folder in which hooks leave events for their host's worker. `hook.sh` is the other side.

    BOUND.HOOK          the runtime's payload, and then one line that says which hook it is
    BOUND.HOOK.answer   what the hook should print; the worker then sends it a signal
    BOUND.HOOK.late     the hook has stopped waiting
    listener, bell      the key of a worker's process, and the pipe that it reads

BOUND and HOOK are the keys of the agent's process and of the hook's own. A key holds the start
time of its process, so the names give the order of events whatever the clock does.
"""

import fcntl
import os
import re
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from fleet.home import home, write_file
from fleet.terminal.processes import Process

EVENT_NAME = re.compile(r"(\d+-\d+)\.(\d+-\d+)")
LAST_LINE = re.compile(rb"\n#fleet (\S+) (\S+) (\d+) (\d+-\d+)\n\Z")
LAST_LINE_BYTES = 512
LARGEST_PAYLOAD = 32 * 1024 * 1024


def folder() -> Path:
    return home() / "events"


def process_with(key: str) -> Process:
    pid, _, started = key.partition("-")
    return Process(int(pid), int(started))


@dataclass
class Letter:
    """One event, as a hook left it."""

    path: Path
    writer: Process  # the hook's own process
    runtime: str
    hook: str
    part: int
    speaker: str  # the key of the program that ran the hook
    size: int  # of the payload
    written: float
    is_answered: bool = False

    @property
    def age(self) -> float:
        return max(time.time() - self.written, 0)

    def payload(self) -> bytes:
        if self.size > LARGEST_PAYLOAD:
            raise ValueError(f"The payload is over {LARGEST_PAYLOAD} bytes.")
        with self.path.open("rb") as file:
            return file.read(self.size)

    def is_awaited(self) -> bool:
        if self.is_answered or Path(f"{self.path}.late").exists():
            return False
        return self.writer.find() is not None

    def answer(self, output: str) -> None:
        if output:
            write_file(Path(f"{self.path}.answer"), f"{output}\n")
        self.wake_hook(signal.SIGUSR1)

    def leave_to_files(self) -> None:
        """We cannot answer, so the hook should make do with what was prepared."""
        self.wake_hook(signal.SIGUSR2)

    def wake_hook(self, number: signal.Signals) -> None:
        hook = self.writer.find()
        if hook and not self.is_answered:
            with suppress(psutil.Error):
                hook.send_signal(number)
        self.is_answered = True

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)


def file_names() -> list[str]:
    try:
        return os.listdir(folder())  # noqa: PTH208  (this runs for every hook)
    except FileNotFoundError:
        return []


def event_names(bound: str) -> list[str]:
    ours = (name for name in file_names() if name.startswith(f"{bound}."))
    return [name for name in ours if EVENT_NAME.fullmatch(name)]


def letters_for(bound: str) -> list[Letter]:
    """The whole events of one agent's process, oldest first."""
    letters = filter(None, map(open_letter, event_names(bound)))
    return sorted(letters, key=lambda letter: (letter.writer.started, letter.writer.pid))


def open_letter(name: str) -> Letter | None:
    """None while its hook still writes it. One that a dead hook left unfinished has no hook name."""
    path = folder() / name
    writer = process_with(name.partition(".")[2])
    could_grow = writer.find() is not None
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        start = file.seek(max(status.st_size - LAST_LINE_BYTES, 0))
        last_line = LAST_LINE.search(file.read(status.st_size - start))
    if not last_line:
        return None if could_grow else Letter(path, writer, "", "", 1, "", 0, status.st_mtime)
    runtime, hook, part, speaker = (word.decode(errors="replace") for word in last_line.groups())
    size = start + last_line.start()
    return Letter(path, writer, runtime, hook, int(part), speaker, size, status.st_mtime)


@contextmanager
def reading(bound: str) -> Iterator[None]:
    """One reader at a time for each agent's process, among all threads and workers."""
    with (folder() / f"{bound}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def processes_with_mail() -> set[str]:
    events = filter(None, map(EVENT_NAME.fullmatch, file_names()))
    return {event[1] for event in events}


def tidy() -> None:
    """Remove the answers and marks of hooks that have ended."""
    for name in file_names():
        event = EVENT_NAME.match(name)
        if event and event[0] != name and not process_with(event[2]).find():
            (folder() / name).unlink(missing_ok=True)


def tidy_locks() -> None:
    with_mail = processes_with_mail()
    for path in folder().glob("*.lock"):
        if path.stem not in with_mail and not process_with(path.stem).find():
            path.unlink(missing_ok=True)


def rings() -> Iterator[str]:
    """For ever, the key of each agent's process whose hook has rung."""
    bell = folder() / "bell"
    if not bell.is_fifo():
        bell.unlink(missing_ok=True)
        os.mkfifo(bell, 0o600)
    # Open for writing too, so that the pipe never reads as ended.
    with os.fdopen(os.open(bell, os.O_RDWR)) as pipe:
        for line in pipe:
            yield line.strip()


def announce_listener() -> None:
    """Hooks wait for an answer only while the process that this file names is alive."""
    listener = folder() / "listener"
    with suppress(FileNotFoundError, ValueError):
        if process_with(listener.read_text()).takes_input():
            return
    write_file(listener, f"{Process.of(psutil.Process()).key}\n")
