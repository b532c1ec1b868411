"""Sharing the worker's threads among tmux sockets, so that one that hangs holds up no other.

Work that may not start yet waits in a list, not in a thread. Each thread that finishes something
takes the next piece that may start.
"""

import threading
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from fleet.chores import survive

THREADS = 32
THREADS_PER_SOCKET = 8
SPARE_THREADS = 12  # kept for sockets that have none, however many others hang


class Errand(NamedTuple):
    socket_path: str  # empty for work that needs no tmux
    action: Callable[[int], None]
    pk: int


class Lanes:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.waiting: list[Errand] = []
        self.running: set[Errand] = set()
        self.closed = False

    def run(self, errand: Errand) -> None:
        """Calls that come while the same errand runs are folded into one more run."""
        with self.lock:
            if errand not in self.waiting:
                self.waiting.append(errand)
        while taken := self.take():
            try:
                survive(taken.action, taken.pk)
            finally:
                with self.lock:
                    self.running.remove(taken)

    def take(self) -> Errand | None:
        """The oldest errand of the socket that has the fewest threads, if it may have another."""
        with self.lock:
            startable = [errand for errand in self.waiting if errand not in self.running]
            if self.closed or not startable:
                return None
            threads = Counter(errand.socket_path for errand in self.running)
            errand = min(startable, key=lambda errand: threads[errand.socket_path])
            if not self.has_room(threads[errand.socket_path]):
                return None
            self.waiting.remove(errand)
            self.running.add(errand)
            return errand

    def has_room(self, threads_held: int) -> bool:
        if threads_held == 0:
            return True
        free = THREADS - len(self.running)
        return threads_held < THREADS_PER_SOCKET and free > SPARE_THREADS

    def holds(self, errand: Errand) -> bool:
        with self.lock:
            return errand in self.running or errand in self.waiting

    def close(self) -> None:
        """Start nothing more. The rows stay due, for the next worker."""
        self.closed = True
