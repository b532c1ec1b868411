"""Keeps the state of every pane current, with one tmux call for each socket."""

from fleet import dispatch
from fleet.models import Binding, Socket
from fleet.terminal.screen import PaneState
from fleet.terminal.tmux import Pane, Tmux, TmuxError
from fleet.worker import panes


class Watcher:
    def __init__(self, socket: Socket) -> None:
        self.socket = socket
        self.seen: dict[int, tuple[Pane | None, panes.Sight]] = {}

    def watch(self) -> None:
        live = self.socket.bindings.filter(ended_at=None).exclude(state=PaneState.GONE)
        bindings = list(live.defer("capture"))
        try:
            found = Tmux(self.socket.path).look(b.pane for b in bindings) if bindings else {}
            sights, error = [self.read(each, found.get(each.pane)) for each in bindings], ""
        except TmuxError as failure:
            sights, error = [panes.without_answer(each, failure) for each in bindings], str(failure)
        if error != self.socket.error:
            self.socket.change(error=error)
        for binding, sight in zip(bindings, sights, strict=True):
            if panes.record(binding, sight) and sight.state == PaneState.READY:
                dispatch.ring(dispatch.ATTEND, binding.agent_id, self.socket.host, self.socket.path)
        self.seen = {b.pk: (s.pane, s) for b, s in zip(bindings, sights, strict=True) if s.pane}

    def read(self, binding: Binding, pane: Pane | None) -> panes.Sight:
        """Most screens have not changed since the last look, and need no second reading."""
        before = self.seen.get(binding.pk)
        if (
            before
            and before[0] == pane
            and panes.process_of(binding).takes_input() != binding.is_over
        ):
            return before[1]
        return panes.interpret(binding, pane)
