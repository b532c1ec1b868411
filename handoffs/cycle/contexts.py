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
    if handoff and handoff.is_carrying_out:
        reported = Action.CLEAR if event.source == "clear" else None
        if event.event == Event.COMPACTED and event.source != "auto":
            reported = Action.COMPACT
        if reported == handoff.action:
            same_try = {"send": handoff.send_id, "stage__in": [State.VERIFIED, State.ACTING]}
            handoff.change(same_try, end_evidence=f"The runtime's hook reported the {reported}.")
        return

    session = agent.session
    if not session or event.source == "resume":
        return
    was_compacted = is_compaction(event)
    is_first_compaction = was_compacted and session.cause == "start"
    if not is_echo and (session.ended_at or is_first_compaction or has_been_used(agent, session)):
        cause = "cleared" if event.source == "clear" else "start"
        if was_compacted:
            cause = Session.UNPLANNED
        session = composing.start_session(agent, cause, began=event.at)
        if handoff:
            settling.end_if_overtaken(handoff, compacted_at=event.at if was_compacted else None)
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


def is_compaction(event: HookEvent) -> bool:
    return event.event == Event.COMPACTED or event.source == "compact"


def has_been_used(agent: Agent, session: Session) -> bool:
    worked = agent.worked_at is not None and agent.worked_at > session.created_at
    return worked or session.prompts > 0
