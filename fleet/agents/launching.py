"""Starting an agent's process: the first, or one that follows another in its pane."""

import os
import re
import shutil
import time
from contextlib import AbstractContextManager, suppress

from django.conf import settings

from fleet import access, agents, clock
from fleet.agents import binding, modes, panes, recipes, whereabouts
from fleet.agents.recipes import Start
from fleet.dispatch import polls
from fleet.errors import Problem
from fleet.home import locked
from fleet.hooks import host_files
from fleet.models import Agent, Binding
from fleet.terminal import machine, seats, secrets, windows
from fleet.terminal.screen import PaneState
from fleet.terminal.seats import Seat
from fleet.terminal.tmux import Pane, Tmux, TmuxError

START_SECONDS = 20
FIRST_SCREEN_SECONDS = 10  # a process that lasts this long has started, whatever it shows
REVIVAL_SECONDS = 40  # the same, on a host that is busy starting many agents
SETTLE_SECONDS = 2  # for a pane to die, or its shell to come to rest
OF_THE_PANE = re.compile(r"TMUX|TMUX_PANE|TERM|PWD")


class LaunchFailed(Problem):
    def __init__(self, detail: str) -> None:
        super().__init__("launch-failed", detail, 409)


def make_way(old: Binding) -> None:
    """Just before a process is ended, keep its pane for its successor."""
    with suppress(TmuxError):  # the successor then gets a new pane
        seat = Seat(panes.tmux_of(old), old.pane)
        seat.keep()
        seat.wipe()


def launch(
    agent_id: int, socket_path: str, tag: str, watch: bool = False, how: Start | None = None
) -> None:
    """Start its launch command, or `how`. A second call with the same tag adopts the first's pane.

    `watch` waits for its first screen, since a runtime may start and then refuse its flags.
    """
    with only_launch_of(agent_id):
        start(agents.everyone().get(pk=agent_id), socket_path, tag, watch, how=how)


def only_launch_of(agent_id: int) -> AbstractContextManager[None]:
    return only_one_at(f"launch-{agent_id}")


def only_one_at(what: str) -> AbstractContextManager[None]:
    return locked(settings.FLEET_HOME / f".{what}.lock")


def start(
    agent: Agent,
    socket_path: str,
    tag: str,
    watch: bool = False,
    conversation: str | None = None,
    how: Start | None = None,
) -> None:
    """With a `conversation`, even an empty one, it is a revival."""
    binding.refuse_if_running(agent)
    how = how or recipes.next_start(agent, conversation=conversation)
    patience = FIRST_SCREEN_SECONDS if conversation is None else REVIVAL_SECONDS
    tmux = machine.tmux(socket_path or str(settings.FLEET_HOME / "tmux.sock"), timeout=10)
    with binding.hooks_on_trial(agent, how.env if how.is_exact else binding.env_of(agent)):
        start_in_tmux(agent, tmux, f"{agent.name}:{tag}", how, patience if watch else 0)


def start_in_tmux(agent: Agent, tmux: Tmux, tag: str, how: Start, watch_seconds: float) -> None:
    socket_path = str(tmux.socket_path)
    had_a_pane = agent.bindings.exists()
    token = None
    pane_id = tmux.tagged(tag)
    try:
        if not pane_id:
            token, secret = access.mint(agent)
            pane_id = open_pane(agent, tmux, how, secret, tag)
        pane = await_runtime(agent, tmux, pane_id)
        process = binding.runtime_in(agent, pane)
        recipes.remember_start(agent, process, tmux, pane, how)
        binding.attach(agent, socket_path, pane, process, how.mode, token)
        if not token:  # a worker that has died started it
            binding.owe_briefing(agent)
        if watch_seconds:
            await_first_screen(agent, watch_seconds)
    except TmuxError:
        raise  # it may be running all the same, and its tag will find it
    except Problem:
        if token:
            token.change(revoked_at=clock.now())
        with suppress(TmuxError):
            if pane_id and had_a_pane:  # someone may be watching it, so it stays for the next try
                Seat(tmux, pane_id).untag()
            elif pane_id:
                Seat(tmux, pane_id).close()
        raise
    with suppress(TmuxError):
        Seat(tmux, pane_id).give_back()


def without_other_variables(how: Start, tmux: Tmux, pane_id: str) -> list[str]:
    """A pane inherits those of its tmux, and a new tmux ours. One may name another account."""
    argv, env = how.argv, how.env
    if not how.is_exact:
        return argv
    inherited = {*os.environ, *tmux.variable_names(pane_id)}
    others = sorted(name for name in inherited - env.keys() if not OF_THE_PANE.fullmatch(name))
    shell = [f"SHELL={env['SHELL']}"] if "SHELL" in env else []  # tmux sets its own
    unset = [word for name in others for word in ("-u", name)]
    return [shutil.which("env") or "env", *unset, *shell, *argv]


def open_pane(agent: Agent, tmux: Tmux, how: Start, secret: str, tag: str) -> str:
    """Run the agent where it last ran, if it can. Whoever watches that pane stays put."""
    env = how.env | {
        "FLEET_URL": settings.FLEET_URL,
        "FLEET_HOME": str(settings.FLEET_HOME),
        "FLEET_TOKEN": secret,
        "FLEET_LAUNCHED": "1",  # its first hook waits until we have bound it
    }
    before = agent.bindings.filter(socket__path=str(tmux.socket_path)).order_by("pk").last()
    last = panes.look(before).pane if before else None
    if last and Seat(tmux, last.id).is_kept:
        seat, shell = kept_seat(Seat(tmux, last.id), last.pid, agent.name)
    else:
        reuse = dead_pane(before) if before else ""
        place = whereabouts.last_place(agent)
        if reuse or not place or not how.is_exact:  # another's session has variables of its own
            argv = without_other_variables(how, tmux, last.id if last else "")
            return tmux.start(agent.name, how.folder, argv, env, tag, reuse)
        with only_one_at("windows"):  # its neighbours come back at the same time
            seat, shell = windows.reopen(tmux, place, agent.name, how.folder)
    argv = without_other_variables(how, tmux, seat.pane_id)
    seat.run(how.folder, seats.then_a_shell(argv, shell) if shell else argv, env, tag)
    return seat.pane_id


def kept_seat(seat: Seat, pane_pid: int, name: str) -> tuple[Seat, list[str]]:
    """With the idle shell that it holds, if any."""
    for _ in polls(SETTLE_SECONDS):
        if seat.value_of("pane_dead") == "1":
            return seat, []
        if shell := seats.idle_shell(pane_pid):
            return seat, shell
    seat.give_back()  # something of the user's still runs there
    return seat.next_door(name), []


def dead_pane(last: Binding) -> str:
    """The pane of the agent's last process, if nothing runs there."""
    for _ in polls(SETTLE_SECONDS):
        pane = panes.look(last).pane
        if pane and pane.flag("pane_dead"):
            return pane.id
        if not pane or pane.pid != last.pid:
            break
    return ""


def await_runtime(agent: Agent, tmux: Tmux, pane_id: str) -> Pane:
    for _ in polls(START_SECONDS):
        pane = tmux.look([pane_id]).get(pane_id)
        if not pane or pane.flag("pane_dead") or seats.idle_shell(pane.pid):
            break
        if machine.runtime_below(pane.pid, agent.terminal):
            return pane
    raise did_not_start(agent, tmux, pane_id)


def await_first_screen(agent: Agent, seconds: float) -> None:
    """A runtime that looks busy may still be loading, and may yet refuse its conversation."""
    new = agent.binding
    assert new
    unready_at = time.monotonic()
    for _ in polls(seconds):
        sight = panes.look(new)
        if sight.state in (PaneState.EXITED, PaneState.GONE):
            agents.unbind(agent, "Its process ended as soon as it had started.")
            host_files.forget(new.process_key)
            raise did_not_start(agent, panes.tmux_of(new), new.pane)
        if sight.state in (PaneState.UNKNOWN, PaneState.BUSY):
            unready_at = time.monotonic()
        elif time.monotonic() >= unready_at + agent.terminal.late_dialog_seconds:
            panes.record(new, sight)
            modes.note(new, sight)
            return


def did_not_start(agent: Agent, tmux: Tmux, pane_id: str) -> LaunchFailed:
    last_words = ""
    with suppress(TmuxError):
        last_words = secrets.masked(Seat(tmux, pane_id).last_words())
    return LaunchFailed(f"{agent.terminal.label} did not start. {last_words}".strip())
