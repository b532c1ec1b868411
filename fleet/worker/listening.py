"""Hearing hooks ring. Their mail has threads of its own, so no send or frozen socket delays it."""

import threading
from concurrent.futures import ThreadPoolExecutor

from fleet.chores import repeat_in_background, survive
from fleet.terminal import hook_script, mailbox
from fleet.worker import inbox

THREADS = 12
SWEEP_SECONDS = 1.0
SLOW_SWEEP_SECONDS = 60.0


class Listener:
    def __init__(self) -> None:
        self.threads = ThreadPoolExecutor(THREADS, thread_name_prefix="hooks")
        self.lock = threading.Lock()
        self.wanted: set[str] = set()
        self.being_read: set[str] = set()

    def start(self) -> None:
        hook_script.write()
        repeat_in_background(1, self.answer_bell)
        repeat_in_background(SWEEP_SECONDS, self.sweep, mailbox.announce_listener, mailbox.tidy)
        repeat_in_background(SLOW_SWEEP_SECONDS, hook_script.write, mailbox.tidy_locks)

    def answer_bell(self) -> None:
        for bound in mailbox.rings():
            self.want(bound)

    def sweep(self) -> None:
        """Find the events of hooks that rang while nobody listened."""
        for bound in mailbox.processes_with_mail():
            self.want(bound)

    def want(self, bound: str) -> None:
        """Rings that come while an agent's mail is being read are folded into one more reading."""
        with self.lock:
            self.wanted.add(bound)
            if bound in self.being_read:
                return
            self.being_read.add(bound)
        self.threads.submit(self.read, bound)

    def read(self, bound: str) -> None:
        while self.is_still_wanted(bound):
            survive(inbox.read_mail, bound)

    def is_still_wanted(self, bound: str) -> bool:
        with self.lock:
            if bound in self.wanted:
                self.wanted.remove(bound)
                return True
            self.being_read.remove(bound)
            return False
