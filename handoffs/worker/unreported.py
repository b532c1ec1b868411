"""Learning from an agent's transcript what its hooks do not report."""

from datetime import datetime

from django.db import transaction

from fleet import agents
from fleet.models import Agent, Session
from fleet.reports import HookEvent
from fleet.terminal.runtime import Event
from fleet.terminal.transcripts.entries import Kind
from handoffs.briefing import composing
from handoffs.cycle import autopilot, contexts, readings, settling
from handoffs.models import Handoff
from handoffs.transcripts import following, storing


def on_new_entries(agent: Agent) -> None:
    if not reports_compactions(agent):
        while note_next_compaction(agent):
            pass
    agent = agents.everyone().get(pk=agent.pk)
    if agent.has_live_pane:
        readings.record_from_transcript(agent)
        autopilot.start_if_full(agent)


def look_before_answering(agent: Agent, event: HookEvent) -> None:
    """A hook that follows a compaction closely must carry the briefing all the same."""
    can_brief = event.event in (Event.PROMPT, Event.TOOL_DONE) and event.is_heard
    if can_brief and not reports_compactions(agent):
        following.catch_up(agent)
        note_next_compaction(agent)  # the follower may have stored it, and not yet told of it
        agent.refresh_from_db(fields=["session", "briefing_owed", "notice"])


def reports_compactions(agent: Agent) -> bool:
    return Event.COMPACTED in agent.terminal.events.values()


@transaction.atomic
def note_next_compaction(agent: Agent) -> bool:
    """True if there was one. The session that it opens is what keeps it from counting twice."""
    storing.lock_entries_of(agent)
    handoff = Handoff.live(agent)
    if handoff and handoff.action_begun and not handoff.halted:  # that opens its own session
        return False
    agent = agents.everyone().get(pk=agent.pk)
    moment = next_compaction(agent)
    if not moment:
        return False
    open_session_at(agent, moment)
    if is_in_a_turn(agent):  # so no prompt comes before its next step
        agent.change(briefing_owed=True)
    if handoff and is_overtaken(handoff, moment):
        settling.end_as_overtaken(handoff)
    return True


def next_compaction(agent: Agent) -> datetime | None:
    """One from before the present session, or before we knew the process, is history."""
    session = agent.session
    if not session or session.ended_at or not agent.binding:
        return None
    compactions = agent.entries.filter(
        kind=Kind.COMPACTION,
        subagent="",
        transcript__imported=False,
        at__gt=max(session.created_at, agent.binding.created_at),
    )
    return compactions.values_list("at", flat=True).first()


def open_session_at(agent: Agent, moment: datetime) -> None:
    ended = agent.session
    assert ended
    composing.start_session(agent, Session.UNPLANNED, began=moment)
    ended.change(ended_at=moment)


def is_in_a_turn(agent: Agent) -> bool:
    if not agent.prompted_at:
        return False
    return not agent.turn_ended_at or agent.turn_ended_at < agent.prompted_at


def is_overtaken(handoff: Handoff, moment: datetime) -> bool:
    if not handoff.automatic and handoff.created_at > moment:  # it was asked of the new context
        return False
    compaction = HookEvent.model_validate({"event": Event.COMPACTED})
    return contexts.is_overtaken(handoff, compaction)
