"""Keeps the state of every pane current. Only those that show a sign of change are captured."""

import re
import time
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from typing import NamedTuple

from django.conf import settings
from django.db.models import QuerySet

from fleet import clock
from fleet.agents import modes, panes
from fleet.background import survive
from fleet.models import Binding, Socket
from fleet.terminal import machine, processes
from fleet.terminal.processes import ChildrenOf
from fleet.terminal.screen import PaneState
from fleet.terminal.tmux import Pane, Signs, TmuxError

FULL_ROUND = 10  # looks after which even a pane that has not changed has its process checked
CAPTURE_ROUND = 60  # and after which it is captured, whatever the signs say
WATCHING_THREADS = 4
NO_WORDS = re.compile(r"\d+[hmsk]?|\W+")

Look = tuple[Pane | None, str]  # what tmux showed, and the fingerprint that is stored for it


class Row(NamedTuple):
    """The little of a binding that is read in every round."""

    pk: int
    pane: str
    fingerprint: str
    state: str
    pid: int
    pid_started: int
    watched_until: datetime | None


def watched_bindings() -> QuerySet[Binding]:
    return Binding.objects.filter(ended_at=None).exclude(state=PaneState.GONE)


class Watcher:
    """Watches one socket."""

    def __init__(self, socket: Socket) -> None:
        self.socket = socket
        self.looks = 0
        self.seen: dict[int, Look] = {}  # by binding
        self.words: dict[int, int] = {}  # a hash of what each busy pane last showed
        self.rows: dict[int, Row] = {}
        self.signs: dict[str, Signs] = {}
        self.asked_at = 0  # when those were asked for, in whole seconds as tmux counts

    def watch(self) -> None:
        bindings = watched_bindings().filter(socket=self.socket)
        rows = {values[0]: Row._make(values) for values in bindings.values_list(*Row._fields)}
        asked_at = int(time.time())
        try:
            signs, looks = self.ask_tmux(list(rows.values()))
        except TmuxError as failure:
            self.note_error(failure.detail)
            self.seen = {}
            for binding in bindings:
                panes.record(binding, panes.without_answer(binding, failure))
            return
        self.note_error("")
        due = [pk for pk, look in looks.items() if self.is_due(pk, look) or self.is_new(rows[pk])]
        children_of = processes.census()
        for binding in bindings.filter(pk__in=due).select_related("agent__socket"):
            self.read(binding, looks[binding.pk][0], children_of)
        for pk in self.seen.keys() - rows.keys():
            del self.seen[pk]
            self.words.pop(pk, None)
        self.rows = rows
        self.signs = signs
        self.asked_at = asked_at
        self.looks += 1

    def ask_tmux(self, rows: list[Row]) -> tuple[dict[str, Signs], dict[int, Look]]:
        tmux = machine.tmux(self.socket.path)
        signs = tmux.signs() if rows else {}
        stirred = [row for row in rows if self.may_have_changed(row, signs.get(row.pane))]
        found = tmux.look(row.pane for row in stirred) if stirred else {}
        return signs, {row.pk: (found.get(row.pane), row.fingerprint) for row in stirred}

    def may_have_changed(self, row: Row, signs: Signs | None) -> bool:
        if not signs or signs != self.signs.get(row.pane) or signs.last_output >= self.asked_at:
            return True
        if self.is_new(row) or self.has_its_turn(row.pk, CAPTURE_ROUND):
            return True
        if self.has_its_turn(row.pk, FULL_ROUND):
            takes_input = machine.process(row.pid, row.pid_started).takes_input()
            return takes_input == (row.state == PaneState.EXITED)
        return False

    def is_new(self, row: Row) -> bool:
        """Someone else has stored a look, or a page has begun to watch."""
        return row.pk not in self.seen or row != self.rows.get(row.pk)

    def has_its_turn(self, pk: int, looks: int) -> bool:
        return (pk + self.looks) % looks == 0

    def read(self, binding: Binding, pane: Pane | None, children_of: ChildrenOf) -> None:
        sight = panes.interpret(binding, pane)
        panes.record(binding, sight)
        modes.note(binding, sight, children_of)
        self.note_progress(binding, sight)
        self.seen[binding.pk] = (pane, binding.fingerprint)

    def note_progress(self, binding: Binding, sight: panes.Sight) -> None:
        """New words are a sign of work. A spinner, a timer or a count of retries is none."""
        if sight.state != PaneState.BUSY:
            self.words.pop(binding.pk, None)
            return
        words = hash(NO_WORDS.sub("", "\n".join(sight.reading.transcript)))
        has_changed = self.words.setdefault(binding.pk, words) != words
        self.words[binding.pk] = words
        lately = clock.ago(settings.FLEET_STALLED_SECONDS / 10)
        if has_changed and (binding.stirred_at or binding.state_at) < lately:
            binding.change(stirred_at=clock.now())

    def note_error(self, error: str) -> None:
        """The socket's row keeps it, for as long as there is one."""
        if error != self.socket.error:
            self.socket.change(error=error)

    def is_due(self, pk: int, look: Look) -> bool:
        """Most panes are as they were. But a process can end and leave its screen behind."""
        pane, _ = look
        if not pane or look != self.seen.get(pk):
            return True
        return self.has_its_turn(pk, FULL_ROUND)


class Watchers:
    """A socket has one look under way at most. Those that have failed wait only for each other."""

    def __init__(self) -> None:
        self.healthy_pool = ThreadPoolExecutor(WATCHING_THREADS)
        self.troubled_pool = ThreadPoolExecutor(WATCHING_THREADS)
        self.watchers: dict[int, Watcher] = {}  # by socket
        self.last_looks: dict[int, Future[bool]] = {}

    def watch(self, sockets: list[Socket]) -> None:
        if not sockets:
            return
        in_use = set(watched_bindings().values_list("socket", flat=True).distinct())
        for socket in sockets:
            if socket.pk in in_use or socket.error:
                self.start_look(socket)

    def start_look(self, socket: Socket) -> None:
        last_look = self.last_looks.get(socket.pk)
        if last_look and not last_look.done():
            return
        watcher = self.watchers.setdefault(socket.pk, Watcher(socket))
        watcher.socket = socket
        pool = self.troubled_pool if socket.error else self.healthy_pool
        self.last_looks[socket.pk] = pool.submit(survive, watcher.watch)
