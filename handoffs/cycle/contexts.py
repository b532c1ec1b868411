"""Telling why a context ended: by a handoff's action, or without one."""

from django.db import transaction

from fleet.hooks.reports import HookEvent
from fleet.models import Agent, Session
from fleet.terminal.runtime import Event
from handoffs.actions import Action
from handoffs.briefing import composing
from handoffs.cycle import settling
from handoffs.models import Handoff
from handoffs.models.cycle import State


def note_new_context(agent: Agent, event: HookEvent, handoff: Handoff | None) -> None:
    """Either the end of a handoff's action, or a context that was lost without one."""
    is_echo = is_second_half(agent, event)
    if handoff and handoff.action_begun and not handoff.halted:
        note_end_of_action(handoff, event)
        return
    session = agent.session
    if not session or event.source == "resume":
        return
    if not is_echo and ends_session(agent, session, event):
        session = composing.start_session(agent, cause_of(event), began=event.at)
        if handoff and is_overtaken(handoff, event):
            settling.end_as_overtaken(handoff)
    if event.event == Event.START and event.is_heard:
        session.change(briefed=True)


def note_unannounced_process(agent: Agent, event: HookEvent) -> None:
    """One that a person started is bound too late for us to hear it start. Its prompt tells.

    Call this before the event is recorded, which replaces the conversation that we know.
    """
    session = agent.session
    if not session or not agent.binding or agent.binding.conversation:
        return
    if session.conversation in ("", event.session_id) or not event.session_id:
        return
    if has_been_used(agent, session) and not Handoff.live(agent):
        with transaction.atomic():
            composing.start_session(agent, "start", began=agent.binding.created_at)
            agent.change(briefing_owed=True)


def is_second_half(agent: Agent, event: HookEvent) -> bool:
    """Two hooks tell of one compaction, in either order, and a whole turn may lie between them."""
    if not is_compaction(event):
        agent.change(half_compaction="")
        return False
    completes = agent.half_compaction not in ("", event.event)
    agent.change(half_compaction="" if completes else event.event)
    return completes


def note_end_of_action(handoff: Handoff, event: HookEvent) -> None:
    if reported_action(event) != handoff.action:
        return
    same_try = {"send": handoff.send_id, "stage__in": [State.VERIFIED, State.ACTING]}
    handoff.change(same_try, end_evidence=f"The runtime's hook reported the {handoff.action}.")


def reported_action(event: HookEvent) -> Action | None:
    if event.event == Event.COMPACTED and event.source != "auto":
        return Action.COMPACT
    if event.source == "clear":
        return Action.CLEAR
    return None


def is_compaction(event: HookEvent) -> bool:
    return event.event == Event.COMPACTED or event.source == "compact"


def cause_of(event: HookEvent) -> str:
    if is_compaction(event):
        return Session.UNPLANNED
    return "cleared" if event.source == "clear" else "start"


def is_overtaken(handoff: Handoff, event: HookEvent) -> bool:
    """Going on would take a snapshot of the summary, and then compact a second time."""
    if handoff.action_begun:
        return False
    if handoff.automatic:
        return True
    came_later = event.at >= handoff.created_at
    return came_later and handoff.kind.rules.keeps_summary and is_compaction(event)


def has_been_used(agent: Agent, session: Session) -> bool:
    worked = agent.worked_at is not None and agent.worked_at > session.created_at
    return worked or session.prompts > 0


def ends_session(agent: Agent, session: Session, event: HookEvent) -> bool:
    if session.ended_at:
        return True
    if is_compaction(event) and session.cause == "start":
        return True
    return has_been_used(agent, session)
