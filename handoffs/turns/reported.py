"""The turns that an agent's hooks tell of."""

from datetime import datetime, timedelta

from django.db import transaction

from fleet import clock, sends
from fleet.models import Agent, Send
from fleet.reports import HookEvent
from fleet.terminal.runtime import Event
from fleet.terminal.screen import PaneState
from handoffs.models import Turn
from handoffs.turns import answers, inferred

SCREEN_LEADS_BY = timedelta(seconds=2)  # a pane may look busy just before its prompt's hook runs


def on_event(agent: Agent, event: HookEvent) -> None:
    if not event.is_news or event.subagent:
        return
    if event.event == Event.PROMPT:
        begin(agent, event)
    elif event.event == Event.TURN_END:
        end(agent, event)
    elif event.event == Event.START and event.source == "clear":
        cut_off(agent)


@transaction.atomic
def begin(agent: Agent, prompt: HookEvent) -> None:
    agent.lock()
    send = send_of(agent, prompt)
    last = agent.turns.defer("answer").last()
    if last and send and was_inferred_from(send, last):
        last.change(start_was_inferred=False, ended_at=None, ending=Turn.Ending.NOT_YET)
        return
    if send and Turn.objects.filter(send=send).exists():  # a person has typed the same words
        send = None
    if last and last.is_open:
        if not send and joins(last, agent, prompt):
            return
        inferred.end_before_next(last, prompt.at)
    started_at = max(prompt.at, last.started_at) if last else prompt.at
    agent.turns.create(binding=agent.binding, send=send, started_at=started_at)


def send_of(agent: Agent, prompt: HookEvent) -> Send | None:
    """The send that a report of these words was last counted for, by `fleet.sends.confirm`."""
    lately = clock.ago(sends.LATEST_HOOK_SECONDS)
    counted = agent.sends.filter(reported=True, changed_at__gt=lately).defer("capture")
    newest = counted.order_by("changed_at").last()
    if newest and sends.is_report_of(newest, prompt.prompt):
        return newest
    return None


def was_inferred_from(send: Send, turn: Turn) -> bool:
    """The screen may show a process's first turn before its first hook is read."""
    return turn.send_id == send.pk and turn.start_was_inferred


def joins(turn: Turn, agent: Agent, prompt: HookEvent) -> bool:
    """What a person adds while the agent works becomes part of the turn under way."""
    binding = agent.binding
    if not binding or turn.binding_id != binding.pk:
        return False
    return binding.state == PaneState.BUSY and binding.state_at < prompt.at - SCREEN_LEADS_BY


@transaction.atomic
def end(agent: Agent, event: HookEvent) -> None:
    agent.lock()
    turn = turn_ended_by(agent, event)
    turn.change(
        ended_at=max(event.at, turn.started_at),
        ending=Turn.Ending.FAILED if event.stop else Turn.Ending.ANSWERED,
        answer=answers.fit_to_keep(agent, event.answer, event.at),
        git=Turn.Git.UNREAD,
    )


def turn_ended_by(agent: Agent, event: HookEvent) -> Turn:
    """A hook's word replaces an end that was only inferred, however late it comes."""
    last = agent.turns.defer("answer").last()
    if last and last.binding_id == agent.binding_id and (last.is_open or last.end_was_inferred):
        return last
    cut_off(agent)
    started_at = unreported_start(agent, last, event.at)
    return agent.turns.create(binding=agent.binding, started_at=started_at, start_was_inferred=True)


def unreported_start(agent: Agent, last: Turn | None, ended_at: datetime) -> datetime:
    """A runtime takes up a queued prompt, or wakes for a finished task, with no hook."""
    went_busy = agent.binding.busy_at if agent.binding else None
    started_at = min(went_busy or ended_at, ended_at)
    if last:
        return max(started_at, last.ended_at or last.started_at)
    return started_at


def cut_off(agent: Agent) -> None:
    for turn in agent.turns.filter(ended_at=None):
        inferred.cut_off(turn)
