"""Keeping a row for each turn. An agent is in a turn for as long as it has an open one.

Hooks report most beginnings and ends. None reports an interruption or a dead process, and some
agents have no hooks, so the rest is inferred from sends and from the screen.
"""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet

from fleet import clock, dispatch
from fleet.models import Agent, Binding, Revision, Send, Turn
from fleet.prepared import prepared
from fleet.terminal.screen import IDLE, PaneState

Ending = Turn.Ending
SCREEN_LEADS_BY = timedelta(seconds=2)  # a pane may look busy just before its prompt's hook runs
IDLE_FOR_SECONDS = 8  # a runtime may look idle for a while after it has taken a prompt


@prepared
def last_turn(agent_id: int) -> QuerySet[Turn]:
    return Turn.objects.filter(agent=agent_id).defer("answer").reverse()[:1]


def last_of(agent: Agent) -> Turn | None:
    turn = last_turn.first(agent.pk)
    if turn:
        turn.agent = agent
    return turn


# As hooks report them. Each is given the agent's last turn, and returns the one that is last now.


def begin(agent: Agent, last: Turn | None, at: datetime, send: Send | None) -> Turn:
    if last and was_inferred_ahead(agent, last, at, send):
        send_id = send.pk if send else last.send_id
        last.change(start_was_inferred=False, ended_at=None, ending="", send_id=send_id)
        return last
    binding = agent.binding
    if last and last.is_open and binding and last.binding_id == binding.pk and not send:
        was_busy = binding.state == PaneState.BUSY and binding.state_at < at - SCREEN_LEADS_BY
        if was_busy:  # what a person adds while the agent works is part of the turn under way
            return last
    if send and send.state == Send.State.DELIVERED and Turn.objects.filter(send=send).exists():
        send = None  # its turn was inferred, and is not the last any more
    return open_next(agent, last, at, send=send)


def was_inferred_ahead(agent: Agent, last: Turn, at: datetime, send: Send | None) -> bool:
    """The screen may show a turn before its prompt's hook is read."""
    if not last.start_was_inferred or last.binding_id != agent.binding_id:
        return False
    if send and last.send_id:
        return last.send_id == send.pk
    return not last.end_was_reported and last.started_at > at - SCREEN_LEADS_BY


def open_next(agent: Agent, last: Turn | None, at: datetime, **fields: object) -> Turn:
    binding = agent.binding
    if last and last.is_open:
        went_idle = binding.state_at if binding and binding.state in IDLE else at
        close(last, min(went_idle, at), Ending.UNREPORTED)
    started_at = max(at, last.started_at) if last else at
    return Turn.objects.create(agent=agent, binding=binding, started_at=started_at, **fields)


def go_on(agent: Agent, last: Turn | None) -> None:
    """A tool call shows that an end which was only inferred was none."""
    if last and last.ending == Ending.UNREPORTED and last.binding_id == agent.binding_id:
        last.change(ended_at=None, ending="", git=Turn.Git.UNREAD)
        dispatch.look_again(agent, 2)


def end(agent: Agent, last: Turn | None, at: datetime, ending: Turn.Ending, answer: str) -> Turn:
    """A hook's word replaces an end that was only inferred, however late it comes."""
    if not last or last.binding_id != agent.binding_id or last.end_was_reported:
        # A runtime takes up a queued prompt, or wakes for a finished task, with no hook.
        began = min(at, agent.binding.busy_at or at) if agent.binding else at
        began = max(began, last.ended_at) if last and last.ended_at else began
        last = open_next(agent, last, began, start_was_inferred=True)
    last.change(
        ended_at=max(at, last.started_at), ending=ending, answer=answer, git=Turn.Git.UNREAD
    )
    return last


def close(turn: Turn, at: datetime, ending: Turn.Ending) -> bool:
    return turn.change({"ended_at": None}, ended_at=max(at, turn.started_at), ending=ending)


# As they are inferred


@transaction.atomic
def infer_beginning(agent: Agent, at: datetime, send: Send | None = None) -> None:
    agent.lock()
    agent = Agent.objects.select_related("binding").get(pk=agent.pk)
    last = last_of(agent)
    if agent.prompted_at and agent.prompted_at >= at:  # a hook or the screen has told of it
        if send and last and last.start_was_inferred and not last.send_id:
            last.change(send=send)
    else:
        agent.change(prompted_at=at)
        if send or not last or not last.is_open:
            open_next(agent, last, at, send=send, start_was_inferred=True)
    Revision.note(agent)


@transaction.atomic
def infer_end(agent: Agent, turn: Turn, at: datetime, ending: Turn.Ending) -> None:
    agent.lock()
    if close(turn, at, ending):
        agent.change(turn_ended_at=turn.ended_at)
        Revision.note(agent)


def follow_screen(binding: Binding, before: str) -> None:
    """Without hooks, the screen is all that tells of turns."""
    agent = binding.agent
    if not agent.bindings.filter(pk=binding.pk, hooked=False, ended_at=None).exists():
        return
    if binding.state == PaneState.BUSY and before != PaneState.DIALOG:
        if before in IDLE:
            infer_beginning(agent, binding.state_at)
        else:  # it may only be starting, but in doubt a snapshot is stale
            agent.change(prompted_at=binding.state_at)
            Revision.note(agent)
    elif binding.state == PaneState.READY and before == PaneState.BUSY:
        turn = agent.open_turn()
        if turn:
            infer_end(agent, turn, binding.state_at, Ending.UNREPORTED)
        else:
            agent.change(turn_ended_at=binding.state_at)
            Revision.note(agent)


def end_if_over(agent: Agent, turn: Turn, watched_since: datetime) -> bool:
    """End an open turn whose process has ended, or whose pane has been seen idle for long enough."""
    binding = agent.binding
    if not binding:
        return False
    if binding.is_over:
        # After a reboot, the moment at which we saw that it had ended may be hours too late.
        was_seen = binding.state_at > watched_since + SCREEN_LEADS_BY
        cut_off(agent, binding.state_at if was_seen else None)
        return True
    idle_since = max(binding.state_at, turn.started_at, agent.worked_at or turn.started_at)
    long_enough = clock.ago(IDLE_FOR_SECONDS + agent.terminal.turn_lag)
    if binding.state in IDLE and max(idle_since, watched_since) < long_enough:
        infer_end(agent, turn, idle_since, Ending.UNREPORTED)
        return True
    return False


def cut_off(agent: Agent, at: datetime | None = None) -> None:
    """Its process or its conversation has ended. With no time, it worked until it was last heard."""
    turn = agent.open_turn()
    if not turn:
        return
    ended = at or max(turn.started_at, agent.event_at or turn.started_at)
    went_idle = turn.binding.idle_at if turn.binding else None
    if went_idle and went_idle > turn.started_at:
        ended = min(ended, went_idle)
    infer_end(agent, turn, ended, Ending.CUT_OFF)
