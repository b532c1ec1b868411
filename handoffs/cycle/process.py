"""The action of a restart, a sleep and a wake: ending one process, and starting the next.

Each act is claimed by a move first. A cancel that came before the claim has won, and the act is
not taken. One that comes after it is refused.
"""

from django.db import transaction

from fleet import agents, dispatch
from fleet.agents import launching, modes, panes, recipes
from fleet.errors import Problem
from fleet.hooks import host_files
from fleet.models import Binding
from fleet.sends import delivery
from fleet.terminal.screen import PaneState
from handoffs.briefing import composing
from handoffs.briefing.files import prepare_briefing
from handoffs.cycle import safety, settling
from handoffs.models import Handoff
from handoffs.models.cycle import Move


def replace_process(handoff: Handoff) -> bool:
    agent, old = handoff.agent, handoff.binding
    if not handoff.end_evidence:
        if old and agent.binding_id not in (old.pk, None):  # someone bound another meanwhile
            return settling.end_as_exited(handoff)
        if old and panes.process_of(old).is_alive():
            return end_process(handoff, old)
        return retire_process(handoff)

    if not agent.has_live_pane:
        prepare_briefing(agent)
        if not handoff.make(Move.LAUNCH):
            return True
        try:
            launching.launch(agent.pk, agent.socket_path, tag=str(handoff.pk))
        except Problem as problem:
            if problem.code != "already-running":  # another worker of this host was quicker
                raise
    return handoff.make(Move.RESUME)


def pane_is_free(handoff: Handoff) -> bool:
    """Ending a process would also lose a draft, or cut a turn short."""
    sight = delivery.settled_sight(handoff.agent)
    if handoff.agent.binding:
        modes.note(handoff.agent.binding, sight)
    if sight.state not in (PaneState.READY, PaneState.BUSY):
        handoff.hold(sight.state, sight.explanation)
    return sight.state == PaneState.READY


def end_process(handoff: Handoff, old: Binding) -> bool:
    is_free = pane_is_free(handoff)  # that look also sees its mode
    recipes.remember(handoff.agent, old)
    try:  # we end no process that we could not start again as it is
        recipes.next_start(handoff.agent, handoff.next_runtime)
    except Problem as refusal:
        refusal.detail += f" {handoff.agent} was left running."
        raise
    handoff.agent = dispatch.current(handoff.agent_id)  # looking at the pane took time
    if safety.is_stale(handoff):
        return settling.ask_again(handoff)
    if not is_free:
        return False
    running_work = safety.obstacle(handoff)
    if running_work:
        return handoff.hold("running-work", running_work)

    if not handoff.make(Move.END_PROCESS):
        return True
    launching.make_way(old)
    handoff.agent = dispatch.current(handoff.agent_id)  # so did that
    if safety.is_stale(handoff):
        return settling.ask_again(handoff)
    if not panes.process_of(old).stop():
        return handoff.halt("still-running", f"Process {old.pid} does not end.")
    return retire_process(handoff)


def retire_process(handoff: Handoff) -> bool:
    """Record that the old process is gone."""
    agent = handoff.agent
    old = handoff.binding
    if old:
        host_files.forget(old.process_key)
    evidence = f"Process {old.pid} has ended." if old else "The agent was asleep."
    move = Move.FALL_ASLEEP if handoff.kind.leaves_asleep else Move.RETIRE_PROCESS
    with transaction.atomic():
        if not handoff.make(move, end_evidence=evidence):
            return False
        if old:
            agents.unbind(agent, f"Its process was ended by a {handoff.action}.")
        if handoff.kind.leaves_asleep:
            agent.change(asleep=True)
            agent.close_session()
        else:
            agent.change(runtime=handoff.next_runtime or agent.runtime, launch_doubt="")
            composing.start_session(agent, handoff.action)
    return True
