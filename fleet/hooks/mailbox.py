"""The folder in which hooks leave events for their host's worker. `hook.sh` is the other side.

    BOUND.HOOK          the runtime's payload, and then one line that says which hook it is
    BOUND.HOOK.answer   what the hook should print; the worker then sends it a signal
    BOUND.HOOK.late     the hook has stopped waiting
    BOUND.partN         a later part of a briefing, until the hook that fetches it has come
    BOUND.overflow      the mailbox was full, and the event of a tool call was left out
    listener, bell      the key of a worker's process, and the pipe that it reads

BOUND and HOOK are the keys of the agent's process and of the hook's own. A key holds the start
time of its process, so the names give the order of events whatever the clock does.
"""

import os
import re
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from fleet.home import home, locked, write_file
from fleet.terminal import machine
from fleet.terminal.processes import Process

EVENT_NAME = re.compile(r"(\d+-\d+)\.(\d+-\d+)")
LAST_LINE = re.compile(rb"\n#fleet (\S+) (\S+) (\d+) (\d+-\d+)\n\Z")
FIRST_PART_SECONDS = 5  # for which a later part waits for the hook that stands for the event
PARTS_KEPT_SECONDS = 60
LAST_LINE_BYTES = 512
LARGEST_PAYLOAD = 32 * 1024 * 1024


def folder() -> Path:
    return home() / "events"


def process_with(key: str) -> Process:
    pid, _, started = key.partition("-")
    return machine.process(int(pid), int(started))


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
    last_part: int = 1  # of those that its answer has left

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
        return self.writer.is_alive()

    def answer(self, output: str) -> None:
        self.leave_answer(output)
        self.wake()

    def leave_answer(self, output: str, *later_parts: str) -> bool:
        """False if the hook has stopped waiting for what it was to say."""
        if output:
            write_file(Path(f"{self.path}.answer"), f"{output}\n")
        if any((output, *later_parts)) and not self.is_awaited():
            self.take_answer_back()
            return False
        for part, text in enumerate(later_parts, 2):
            self.last_part = part
            descriptor = os.open(self.part_file(part), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
            with open(descriptor, "w") as file:
                file.write(text)
        return True

    def take_answer_back(self) -> None:
        if not self.is_answered:
            Path(f"{self.path}.answer").unlink(missing_ok=True)
            for part in range(2, self.last_part + 1):
                self.part_file(part).unlink(missing_ok=True)

    def answer_with_its_part(self, is_the_agents: bool) -> None:
        """The first hook of a briefing has had them all composed. Until it has, this one waits."""
        part = self.part_file(self.part)
        with suppress(FileNotFoundError):
            if part.stat().st_mtime < self.written - FIRST_PART_SECONDS:  # an earlier briefing's
                part.unlink()
        if not is_the_agents:
            self.wake()
        elif not self.is_awaited():
            part.unlink(missing_ok=True)
        elif part.exists():
            self.answer(part.read_text())
            part.unlink()
        elif self.age > FIRST_PART_SECONDS:
            self.leave_to_files()
        else:
            return
        self.discard()

    def part_file(self, part: int) -> Path:
        return self.path.with_suffix(f".part{part}")

    def wake(self) -> None:
        self.wake_hook(signal.SIGUSR1)

    def leave_to_files(self) -> None:
        """We cannot answer, so the hook should make do with what was prepared."""
        self.wake_hook(signal.SIGUSR2)

    def wake_hook(self, number: signal.Signals) -> None:
        if not self.is_answered:
            self.writer.signal(number)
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
    """The whole events of one agent's process, oldest first, and then the later parts."""
    letters = filter(None, map(open_letter, event_names(bound)))
    return sorted(letters, key=lambda each: (each.part > 1, each.writer.started, each.writer.pid))


def turn_away(bound: str) -> None:
    """The process is no agent's any more."""
    with reading(bound):
        for letter in letters_for(bound):
            letter.answer("")
            letter.discard()


def overflow_mark(bound: str) -> Path:
    return folder() / f"{bound}.overflow"


def report_overflow(bound: str, note: Callable[[float], None]) -> None:
    """If an event was left out, `note` gets its age. The mark stays until that has returned."""
    mark = overflow_mark(bound)
    with suppress(FileNotFoundError):
        marked = mark.stat().st_mtime
        note(max(time.time() - marked, 0))
        if mark.stat().st_mtime == marked:
            mark.unlink()


def open_letter(name: str) -> Letter | None:
    """None while its hook still writes it. One that a dead hook left unfinished has no hook name."""
    path = folder() / name
    writer = process_with(name.partition(".")[2])
    for is_second_try in (False, True):
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            start = file.seek(max(status.st_size - LAST_LINE_BYTES, 0))
            last_line = LAST_LINE.search(file.read(status.st_size - start))
        if last_line:
            break
        if is_second_try:  # its hook had ended before this try began
            return Letter(path, writer, "", "", 1, "", 0, status.st_mtime)
        if writer.is_alive():
            return None
    assert last_line
    runtime, hook, part, speaker = (word.decode(errors="replace") for word in last_line.groups())
    size = start + last_line.start()
    return Letter(path, writer, runtime, hook, int(part), speaker, size, status.st_mtime)


def reading(bound: str) -> AbstractContextManager[None]:
    """One reader at a time for each agent's process, among all threads and workers."""
    return locked(folder() / f"{bound}.lock")


def processes_with_mail() -> set[str]:
    events = filter(None, map(EVENT_NAME.fullmatch, file_names()))
    return {event[1] for event in events}


def tidy() -> None:
    """Remove what belonged to hooks and to processes that have ended, and parts that none took."""
    with_mail = processes_with_mail()
    for name in file_names():
        path, (bound, _, rest) = folder() / name, name.partition(".")
        event = EVENT_NAME.match(name)
        with suppress(FileNotFoundError):
            if event:
                is_spent = event[0] != name and not process_with(event[2]).is_alive()
            elif rest.startswith("part"):
                is_spent = path.stat().st_mtime < time.time() - PARTS_KEPT_SECONDS
            else:
                is_ours = rest in ("lock", "overflow") and bound not in with_mail
                is_spent = is_ours and not process_with(bound).is_alive()
            if is_spent:
                path.unlink()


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
