"""A process that is in an agent's conversation already, as after a plugin has restored tmux.

Two in one conversation would both do its work, so a revival binds that one, or starts none.
"""

import os
import time
from contextlib import suppress

import psutil

from fleet import agents
from fleet.agents import whereabouts
from fleet.dispatch import polls
from fleet.errors import Problem
from fleet.models import Agent, Binding
from fleet.terminal import discovery, machine, processes, windows
from fleet.terminal.processes import UNREADABLE, Process
from fleet.terminal.screen import PaneState

STARTS_WITHIN = 5  # seconds for a plugin to type its command, and for a runtime to resume
LOADS_WITHIN = 25  # seconds, on a host that is starting many


class ConversationInUse(Problem):
    def __init__(self, detail: str) -> None:
        super().__init__("conversation-in-use", detail, 409)


def pane_in(agent: Agent, conversation: str) -> str:
    """The pane of such a process, if there is one. Raises if we cannot be sure, or cannot bind it."""
    await_plugin(agent)
    runtime = agent.terminal
    sure, likely = [], []
    children_of = processes.census()
    for process in processes.every(runtime):
        argv = processes.argv(process)
        shown = processes.conversation_of(process, runtime, children_of)
        may_be_loading = not shown or is_young(process.pid)
        if shown.id == conversation if shown else any(conversation in word for word in argv):
            sure.append(process)
        elif may_be_loading and runtime.resumes_newest(argv) and is_a_stranger_at(agent, process):
            likely.append(process)
    if not sure and not likely:
        return ""

    panes = {each.process.pid: each.pane for each in discovery.on_socket(agent.socket_path)}
    its_own = restored_pane(agent)
    for process in sorted(sure, key=lambda each: panes.get(each.pid) != its_own):
        if process.pid in panes and not is_bound(process):
            return panes[process.pid]
    # The newest conversation of a folder may be a neighbour's.
    neighbours = agents.everyone().filter(
        host=agent.host, runtime=agent.runtime, worktree=agent.worktree, retired_at=None
    )
    if not sure and its_own in [panes.get(each.pid) for each in likely] and neighbours.count() == 1:
        return its_own
    where = "is in" if sure else "may be in"
    raise ConversationInUse(
        f"Process {[*sure, *likely][0].pid} {where} its conversation. Quit that, or keep it: "
        f"`fleet agent bind {agent} --socket SOCKET --pane PANE`."
    )


def restored_pane(agent: Agent) -> str:
    """The pane that stands where the agent's did."""
    was = whereabouts.last_place(agent)
    places = windows.places(machine.tmux(agent.socket_path))
    return next((pane for pane, place in places.items() if was and was.is_like(place)), "")


def await_plugin(agent: Agent) -> None:
    """It makes the pane with a shell, and types the runtime's name there, which then has to load."""
    pane_id = restored_pane(agent)
    if not pane_id:
        return
    for _ in polls(LOADS_WITHIN):
        pane = machine.tmux(agent.socket_path).look([pane_id]).get(pane_id)
        if not pane or agent.bindings.filter(server_pid=pane.server[0], pane=pane_id).exists():
            return
        if machine.runtime_below(pane.pid, agent.terminal):
            if agent.terminal.read(pane.screen()).state != PaneState.UNKNOWN:
                return
        elif not is_young(pane.pid):
            return


def is_young(pid: int) -> bool:
    with suppress(*UNREADABLE):
        return time.time() - psutil.Process(pid).create_time() < STARTS_WITHIN
    return False


def is_a_stranger_at(agent: Agent, process: psutil.Process) -> bool:
    with suppress(*UNREADABLE):
        folder = agent.terminal.working_folder(process.cmdline(), process.cwd())
        return folder == os.path.realpath(agent.worktree) and not is_bound(process)
    return False


def is_bound(process: psutil.Process) -> bool:
    pid, started = Process.of(process)
    return Binding.objects.filter(ended_at=None, pid=pid, pid_started=started).exists()
