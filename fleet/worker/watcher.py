"""Keeps the state of every pane current, with one tmux call for each socket."""

from django.db.models import QuerySet

from fleet import dispatch
from fleet.models import Binding, Socket
from fleet.terminal.screen import PaneState
from fleet.terminal.tmux import Pane, Tmux, TmuxError
from fleet.worker import panes

FULL_ROUND = 10  # looks after which even a pane that has not changed is read again


def watched_bindings() -> QuerySet[Binding]:
    return Binding.objects.filter(ended_at=None).exclude(state=PaneState.GONE)


class Watcher:
    def __init__(self, socket: Socket) -> None:
        self.socket = socket
        self.looks = 0
        # For each binding, the last look and the fingerprint that was stored for it
        self.seen: dict[int, tuple[Pane | None, str]] = {}

    def watch(self) -> None:
        live = watched_bindings().filter(socket=self.socket)
        rows = list(live.values_list("pk", "pane", "fingerprint"))
        failure, found = None, {}
        try:
            found = Tmux(self.socket.path).look(pane for _, pane, _ in rows) if rows else {}
        except TmuxError as error:
            failure = error
        if str(failure or "") != self.socket.error:
            self.socket.change(error=str(failure or ""))
        now = {pk: (found.get(pane), fingerprint) for pk, pane, fingerprint in rows}
        for binding in live.filter(pk__in=[pk for pk in now if self.is_due(pk, now[pk])]):
            pane = now[binding.pk][0]
            if failure:
                sight = panes.without_answer(binding, failure)
            else:
                sight = panes.interpret(binding, pane)
            if panes.record(binding, sight) and sight.state == PaneState.READY:
                dispatch.ring(dispatch.ATTEND, binding.agent_id, self.socket.host, self.socket.path)
            now[binding.pk] = pane, binding.fingerprint
        self.seen, self.looks = now, self.looks + 1

    def is_due(self, pk: int, look: tuple[Pane | None, str]) -> bool:
        """Most panes are as they were. But a process can end and leave its screen behind."""
        return not look[0] or look != self.seen.get(pk) or (pk + self.looks) % FULL_ROUND == 0
