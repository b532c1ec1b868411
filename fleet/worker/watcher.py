"""Keeps the state of every pane current, with one tmux call for each socket."""

import re
from concurrent.futures import Future, ThreadPoolExecutor

from django.conf import settings
from django.db.models import QuerySet

from fleet import clock
from fleet.chores import survive
from fleet.models import Binding, Socket
from fleet.terminal.screen import PaneState
from fleet.terminal.tmux import Pane, Tmux, TmuxError
from fleet.worker import panes

FULL_ROUND = 10  # looks after which even a pane that has not changed is read again
WATCHING_THREADS = 4
NO_WORDS = re.compile(r"\d+[hmsk]?|\W")

Look = tuple[Pane | None, str]  # what tmux showed, and the fingerprint that is stored for it


def watched_bindings() -> QuerySet[Binding]:
    return Binding.objects.filter(ended_at=None).exclude(state=PaneState.GONE)


class Watcher:
    """Watches one socket."""

    def __init__(self, socket: Socket) -> None:
        self.socket = socket
        self.looks = 0
        self.seen: dict[int, Look] = {}  # by binding
        self.words: dict[int, int] = {}  # a hash of what each busy pane last showed

    def watch(self) -> None:
        bindings = watched_bindings().filter(socket=self.socket)
        rows = list(bindings.values_list("pk", "pane", "fingerprint"))
        found, failure = self.ask_tmux([pane_id for _, pane_id, _ in rows])
        looks = {pk: (found.get(pane_id), fingerprint) for pk, pane_id, fingerprint in rows}
        due = [pk for pk, look in looks.items() if self.is_due(pk, look)]
        for binding in bindings.filter(pk__in=due):
            pane = found.get(binding.pane)
            if failure:
                panes.record(binding, panes.without_answer(binding, failure))
            else:
                sight = panes.interpret(binding, pane)
                panes.record(binding, sight)
                self.note_progress(binding, sight)
            looks[binding.pk] = (pane, binding.fingerprint)
        self.seen = looks
        self.looks += 1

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

    def ask_tmux(self, pane_ids: list[str]) -> tuple[dict[str, Pane], TmuxError | None]:
        """The socket's row keeps the error, for as long as there is one."""
        try:
            found = Tmux(self.socket.path).look(pane_ids) if pane_ids else {}
        except TmuxError as failure:
            self.note_error(failure.detail)
            return {}, failure
        self.note_error("")
        return found, None

    def note_error(self, error: str) -> None:
        if error != self.socket.error:
            self.socket.change(error=error)

    def is_due(self, pk: int, look: Look) -> bool:
        """Most panes are as they were. But a process can end and leave its screen behind."""
        pane, _ = look
        if not pane or look != self.seen.get(pk):
            return True
        return (pk + self.looks) % FULL_ROUND == 0


class Watchers:
    """A socket has one look under way at most. Those that have failed wait only for each other."""

    def __init__(self) -> None:
        self.healthy_pool = ThreadPoolExecutor(WATCHING_THREADS)
        self.troubled_pool = ThreadPoolExecutor(WATCHING_THREADS)
        self.watchers: dict[int, Watcher] = {}  # by socket
        self.last_looks: dict[int, Future[bool]] = {}

    def watch(self, sockets: list[Socket]) -> None:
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
