"""Looking at a bound pane, and keeping its row current."""

from typing import Any, NamedTuple

from django.db.models import F

from fleet import clock, dispatch
from fleet.models import Agent, Binding
from fleet.terminal import local, runtimes
from fleet.terminal.processes import Process
from fleet.terminal.screen import PaneState, Reading
from fleet.terminal.tmux import NoServer, Pane, Tmux, TmuxError

EXPLANATIONS = {
    PaneState.BUSY: "The agent is working.",
    PaneState.DRAFT: "Someone's text is in the composer.",
    PaneState.DIALOG: "A dialog is open.",
    PaneState.COPY_MODE: "Someone is scrolled back in copy mode.",
    PaneState.EXITED: "The runtime has exited or is suspended.",
    PaneState.GONE: "The pane or its tmux server no longer exists.",
    PaneState.UNKNOWN: "The screen is not one that we can read.",
}
TURN_SHOWS_WITHIN = 1.5  # seconds in which a pane may still look idle after taking a prompt


class Sight(NamedTuple):
    reading: Reading
    pane: Pane | None = None
    trouble: str = ""

    @property
    def state(self) -> PaneState:
        return self.reading.state

    @property
    def capture(self) -> str:
        return self.pane.capture if self.pane else ""

    @property
    def explanation(self) -> str:
        return self.trouble or EXPLANATIONS.get(self.state, "")


def process_of(binding: Binding) -> Process:
    return Process(binding.pid, binding.pid_started)


def tmux_of(binding: Binding) -> Tmux:
    return Tmux(binding.socket.path)


def interpret(binding: Binding, pane: Pane | None) -> Sight:
    if not pane or pane.server != (binding.server_pid, binding.server_started):
        return Sight(Reading(PaneState.GONE))
    if pane.flag("pane_dead") or not process_of(binding).takes_input():
        return Sight(Reading(PaneState.EXITED), pane)
    if pane.flag("pane_in_mode"):
        return Sight(Reading(PaneState.COPY_MODE), pane)
    if pane.flag("pane_synchronized") or pane.flag("pane_input_off"):
        trouble = "Keys would not reach this pane alone: synchronize-panes is on, or input is off."
        return Sight(Reading(PaneState.UNKNOWN), pane, trouble)
    return Sight(runtimes.get(binding.runtime).read(pane.screen()), pane)


def without_answer(binding: Binding, error: TmuxError) -> Sight:
    """An error is not "no panes". Even a missing socket file may hide a live server."""
    gone = isinstance(error, NoServer) and not process_of(binding).find()
    return Sight(Reading(PaneState.GONE if gone else PaneState.UNKNOWN), None, error.detail)


def look(binding: Binding) -> Sight:
    try:
        return interpret(binding, tmux_of(binding).look([binding.pane]).get(binding.pane))
    except TmuxError as error:
        return without_answer(binding, error)


def look_for_input(agent: Agent, binding: Binding) -> Sight:
    """As `look`, with the hooks as further evidence that a turn has just begun."""
    sight, prompted, ended = look(binding), agent.prompted_at, agent.turn_ended_at
    begun = prompted and prompted > clock.ago(TURN_SHOWS_WITHIN) and (not ended or ended < prompted)
    if sight.state == PaneState.READY and begun:
        return sight._replace(reading=sight.reading._replace(state=PaneState.BUSY))
    return sight


def record(binding: Binding, sight: Sight) -> bool:
    """Store the look if an operator would call it a different screen. True if the state changed."""
    before, fingerprint = binding.state, sight.reading.fingerprint
    unreadable = sight.state == PaneState.UNKNOWN and sight.capture != binding.capture
    if fingerprint == binding.fingerprint and not unreadable:
        return False
    changes: dict[str, Any] = {"fingerprint": fingerprint, "capture": sight.capture}
    if sight.state != before:
        changes |= {"state": sight.state, "state_at": clock.now()}
    binding.change({"ended_at": None}, serial=F("serial") + 1, **changes)
    if sight.state == before:
        return False
    if not binding.hooked and PaneState.BUSY in (before, sight.state):
        # Without hooks, the screen is all that tells of turns.
        mark = {PaneState.BUSY: "prompted_at", PaneState.READY: "turn_ended_at"}.get(sight.state)
        if mark and before != PaneState.DIALOG:
            Agent.objects.filter(binding=binding, binding__hooked=False).update(
                **{mark: clock.now()}
            )
    if binding.is_over and not process_of(binding).find():
        local.forget(binding.process_key)
    dispatch.nudge(binding.agent)
    return True
