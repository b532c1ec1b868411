"""Sharing the worker's threads, so that a tmux socket that hangs holds up nothing else.

Each socket has a lane, and hooks and transcripts have one each. Work that may not start yet waits
in its lane's queue, not in a thread.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from fleet.background import survive

HOOKS = "hooks"
TRANSCRIPTS = "transcripts"
WIDTHS = {HOOKS: 8, TRANSCRIPTS: 3}  # more readers of transcripts would slow the hooks
THREADS = 32  # for all sockets
THREADS_PER_SOCKET = 8
SPARE_THREADS = 12  # kept for sockets that have none, however many others hang


class Errand(NamedTuple):
    lane: str  # one of `WIDTHS`, or a socket's path, which is empty for work that needs no tmux
    action: Callable[[Any], None]
    argument: object


class Lanes:
    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(THREADS + sum(WIDTHS.values()))
        self.lock = threading.Lock()
        self.waiting: dict[str, dict[Errand, None]] = defaultdict(dict)  # in order, and once each
        self.running: Counter[Errand] = Counter()
        self.threads: Counter[str] = Counter()  # by lane
        self.is_closed = False

    def add(self, errand: Errand) -> None:
        with self.lock:
            self.waiting[errand.lane][errand] = None
            self.start_waiting()

    def start_waiting(self) -> None:
        """The lane that has the fewest threads goes first."""
        for lane in sorted(self.waiting, key=self.threads.__getitem__):
            queue = self.waiting[lane]
            while queue and self.has_room(lane) and not self.is_closed:
                errand = next(iter(queue))
                del queue[errand]
                self.running[errand] += 1
                self.threads[lane] += 1
                self.pool.submit(self.run, errand)
            if not queue:
                del self.waiting[lane]

    def has_room(self, lane: str) -> bool:
        held = self.threads[lane]
        if lane in WIDTHS:
            return held < WIDTHS[lane]
        free = THREADS - sum(count for each, count in self.threads.items() if each not in WIDTHS)
        return free > (SPARE_THREADS if held else 0) and held < THREADS_PER_SOCKET

    def run(self, errand: Errand) -> None:
        try:
            survive(errand.action, errand.argument)
        finally:
            with self.lock:
                self.running -= Counter([errand])
                self.threads -= Counter([errand.lane])
                self.start_waiting()

    def holds(self, errand: Errand) -> bool:
        with self.lock:
            return errand in self.running or errand in self.waiting.get(errand.lane, ())

    def close(self) -> None:
        """Finish what has begun, and start nothing more. The next worker finds it in the rows."""
        with self.lock:
            self.is_closed = True
        self.pool.shutdown()
