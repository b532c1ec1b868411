"""Starting an agent's process: the first, or one that follows another in its pane."""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings

from fleet import access, agents, clock
from fleet.agents import binding, panes, recipes
from fleet.agents.recipes import Start
from fleet.dispatch import polls
from fleet.errors import Problem
from fleet.hooks import host_files
from fleet.models import Agent, Binding
from fleet.terminal import machine, seats, secrets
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


def launch_and_watch(agent_id: int, socket_path: str) -> None:
    """For a person who waits to hear. A runtime may start, and then refuse its flags."""
    with only_launch_of(agent_id):
        start(agents.everyone().get(pk=agent_id), socket_path, "launch", watch=True)


def launch(agent_id: int, socket_path: str, tag: str = "launch") -> None:
    """Start the agent's launch command. A second call with the same tag adopts the first's pane."""
    with only_launch_of(agent_id):
        start(agents.everyone().get(pk=agent_id), socket_path, tag)


def launch_as(how: Start, agent_id: int, socket_path: str, tag: str) -> None:
    """For a new agent that is to start as another would."""
    with only_launch_of(agent_id):
        start(agents.everyone().get(pk=agent_id), socket_path, tag, watch=True, how=how)


@contextmanager
def only_launch_of(agent_id: int) -> Iterator[None]:
    with (settings.FLEET_HOME / f".launch-{agent_id}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # against this host's other workers
        yield


def start(
    agent: Agent,
    socket_path: str,
    tag: str,
    watch: bool = False,
    conversation: str | None = None,
    how: Start | None = None,
) -> None:
    """With a `conversation`, even an empty one, it is a revival."""
    if binding.is_running(agent):
        raise Problem("already-running", f"{agent} is running. Use: fleet attach {agent}", 409)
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


def without_other_variables(
    argv: list[str], env: dict[str, str], tmux: Tmux, last: Pane | None
) -> list[str]:
    """A pane inherits those of its tmux, and a new tmux ours. One may name another account."""
    inherited = {*os.environ, *tmux.variable_names(last.id if last else "")}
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
    argv = without_other_variables(how.argv, env, tmux, last) if how.is_exact else how.argv
    if not last or not Seat(tmux, last.id).is_kept:
        return tmux.start(
            agent.name, how.folder, argv, env, tag, dead_pane(before) if before else ""
        )

    seat = Seat(tmux, last.id)
    for _ in polls(SETTLE_SECONDS):
        if seat.value_of("pane_dead") == "1":
            break
        shell = seats.idle_shell(last.pid)
        if shell:
            argv = seats.then_a_shell(argv, shell)
            break
    else:  # something of the user's still runs there
        seat.give_back()
        seat = seat.next_door(agent.name)
    seat.run(how.folder, argv, env, tag)
    return seat.pane_id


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
    for _ in polls(seconds):
        sight = panes.look(new)
        if sight.state in (PaneState.EXITED, PaneState.GONE):
            agents.unbind(agent, "Its process ended as soon as it had started.")
            host_files.forget(new.process_key)
            raise did_not_start(agent, panes.tmux_of(new), new.pane)
        if sight.state not in (PaneState.UNKNOWN, PaneState.BUSY):
            panes.record(new, sight)
            return


def did_not_start(agent: Agent, tmux: Tmux, pane_id: str) -> LaunchFailed:
    last_words = ""
    with suppress(TmuxError):
        last_words = secrets.masked(Seat(tmux, pane_id).last_words())
    return LaunchFailed(f"{agent.terminal.label} did not start. {last_words}".strip())
