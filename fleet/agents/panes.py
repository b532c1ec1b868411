"""Looking at a bound pane, and keeping its row current."""

from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import F

from fleet import clock, dispatch
from fleet.agents import turns
from fleet.hooks import host_files
from fleet.models import Agent, Binding
from fleet.terminal import machine, runtimes
from fleet.terminal.processes import Process
from fleet.terminal.screen import IDLE, PaneState, Reading, Screen
from fleet.terminal.tmux import NoServer, Pane, Tmux, TmuxError

EXPLANATIONS = {
    PaneState.BUSY: "The agent is working.",
    PaneState.DRAFT: "Someone's text is in the composer.",
    PaneState.DIALOG: "A dialog is open.",
    PaneState.COPY_MODE: "Someone is scrolled back in copy mode.",
    PaneState.EXITED: "The runtime has exited or is suspended.",
    PaneState.GONE: "The pane or its tmux server no longer exists.",
    PaneState.UNKNOWN: "The screen is not one that we can read. If a view is open, close it.",
}
TURN_SHOWS_WITHIN = 1.5  # seconds in which a pane may still look idle after taking a prompt


class Sight(NamedTuple):
    reading: Reading
    pane: Pane | None = None
    trouble: str = ""
    screen: Screen | None = None  # if its own runtime drew it

    @property
    def state(self) -> PaneState:
        return self.reading.state

    @property
    def capture(self) -> str:
        return self.pane.capture if self.pane else ""

    @property
    def explanation(self) -> str:
        if self.state == PaneState.DRAFT and self.reading.composer == "!":
            return "The composer is in shell mode. Press Esc there."
        return self.trouble or self.reading.view or EXPLANATIONS.get(self.state, "")


def process_of(binding: Binding) -> Process:
    return machine.process(binding.pid, binding.pid_started)


def tmux_of(binding: Binding) -> Tmux:
    return machine.tmux(binding.socket.path)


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
    screen = pane.screen()
    runtime = runtimes.get(binding.runtime)
    reading = runtime.read(screen)
    if reading.state in (*IDLE, PaneState.BUSY):
        view = runtime.lookalike_view(screen, process_of(binding), binding.transcript_path)
        reading = Reading.of_view(view) if view else reading
    return Sight(reading, pane, screen=screen)


def without_answer(binding: Binding, error: TmuxError) -> Sight:
    """An error is not "no panes". Even a missing socket file may hide a live server."""
    if isinstance(error, NoServer) and not process_of(binding).is_alive():
        return Sight(Reading(PaneState.GONE), trouble=error.detail)
    return Sight(Reading(PaneState.UNKNOWN), trouble=error.detail)


def look(binding: Binding) -> Sight:
    try:
        found = tmux_of(binding).look([binding.pane])
    except TmuxError as error:
        return without_answer(binding, error)
    return interpret(binding, found.get(binding.pane))


def look_for_input(agent: Agent, binding: Binding) -> Sight:
    """As `look`, with the hooks as further evidence that a turn has just begun."""
    sight = look(binding)
    if sight.state == PaneState.READY and turn_has_just_begun(agent):
        return sight._replace(reading=sight.reading._replace(state=PaneState.BUSY))
    return sight


def turn_has_just_begun(agent: Agent) -> bool:
    shows_within = TURN_SHOWS_WITHIN + agent.terminal.turn_lag
    is_recent = agent.prompted_at is not None and agent.prompted_at > clock.ago(shows_within)
    return is_recent and agent.open_turn() is not None


def record(binding: Binding, sight: Sight) -> bool:
    """Store the look if an operator would call it a different screen.

    True if the state changed. That also wakes the agent, whoever saw it first.
    """
    if not is_new_screen(binding, sight):
        show_to_watchers(binding, sight)
        return False
    before = binding.state
    screen: dict[str, Any] = {
        "fingerprint": sight.reading.fingerprint,
        "capture": sight.capture,
        "serial": F("serial") + 1,
    }
    if sight.state == before:
        binding.change({"ended_at": None}, **screen)
        return False
    if before in IDLE and sight.state == PaneState.BUSY:
        screen["busy_at"] = clock.now()
    screen |= idleness(binding, sight.state)
    if binding.ending == Binding.Ending.ADRIFT:
        screen["ending"] = ""
    binding.change({"ended_at": None}, state=sight.state, state_at=clock.now(), **screen)
    if not binding.hooked:
        turns.follow_screen(binding, before)
    if binding.is_over and not process_of(binding).is_alive():
        host_files.forget(binding.process_key)
    dispatch.nudge(binding.agent)
    return True


def idleness(binding: Binding, state: PaneState) -> dict[str, datetime | None]:
    """Other states say nothing about work, so what was last known stays."""
    if state in (PaneState.BUSY, PaneState.DIALOG):
        return {"idle_at": None}
    if state in IDLE and not binding.idle_at:
        return {"idle_at": clock.now()}
    return {}


def is_new_screen(binding: Binding, sight: Sight) -> bool:
    if sight.reading.fingerprint != binding.fingerprint:
        return True
    return sight.state == PaneState.UNKNOWN and sight.capture != binding.capture


def show_to_watchers(binding: Binding, sight: Sight) -> None:
    if binding.is_watched and sight.capture != binding.capture:
        binding.change(
            {"ended_at": None, "fingerprint": binding.fingerprint}, capture=sight.capture
        )
