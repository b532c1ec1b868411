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

STARTS_WITHIN = 5  # seconds for a plugin to type its command, and for a runtime to resume


class ConversationInUse(Problem):
    def __init__(self, detail: str) -> None:
        super().__init__("conversation-in-use", detail, 409)


def pane_in(agent: Agent, conversation: str) -> str:
    """The pane of such a process, if there is one. Raises if we cannot be sure, or cannot bind it."""
    await_plugin(agent)
    runtime = agent.terminal
    sure, likely = [], []
    for process in processes.every(runtime):
        argv = processes.argv(process)
        shown = processes.conversation_of(process, runtime)
        if shown.id == conversation if shown else any(conversation in word for word in argv):
            sure.append(process)
        elif runtime.resumes_newest(argv) and is_a_stranger_at(agent, process):
            with suppress(*UNREADABLE):
                if not shown or is_young(process):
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
    """It first makes the pane with a shell, and then types the runtime's name there."""
    pane_id = restored_pane(agent)
    pane = machine.tmux(agent.socket_path).look([pane_id]).get(pane_id) if pane_id else None
    was_its_own = pane and agent.bindings.filter(server_pid=pane.server[0], pane=pane_id).exists()
    if not pane or was_its_own:
        return
    with suppress(*UNREADABLE):
        shell = psutil.Process(pane.pid)
        for _ in polls(2 * STARTS_WITHIN):
            if not any(map(is_young, (shell, *processes.children(shell)))):
                return


def is_young(process: psutil.Process) -> bool:
    return time.time() - process.create_time() < STARTS_WITHIN


def is_a_stranger_at(agent: Agent, process: psutil.Process) -> bool:
    with suppress(*UNREADABLE):
        folder = agent.terminal.working_folder(process.cmdline(), process.cwd())
        return folder == os.path.realpath(agent.worktree) and not is_bound(process)
    return False


def is_bound(process: psutil.Process) -> bool:
    pid, started = Process.of(process)
    return Binding.objects.filter(ended_at=None, pid=pid, pid_started=started).exists()
