"""Learning from an agent's transcript what its hooks do not report."""

from datetime import datetime

from django.db import transaction

from fleet import agents
from fleet.hooks.reports import HookEvent
from fleet.models import Agent, Session
from fleet.terminal.runtime import Event
from fleet.terminal.transcripts.entries import Kind
from handoffs.briefing import composing
from handoffs.cycle import contexts, settling
from handoffs.models import Handoff
from handoffs.transcripts import storing


def note_compactions(agent: Agent) -> bool:
    """True if its transcript tells of any that we did not know."""
    found = False
    while not reports_compactions(agent) and note_next_compaction(agent):
        found = True
    return found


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
    if agent.open_turn():  # so no prompt comes before its next step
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


def is_overtaken(handoff: Handoff, moment: datetime) -> bool:
    if not handoff.automatic and handoff.created_at > moment:  # it was asked of the new context
        return False
    compaction = HookEvent.model_validate({"event": Event.COMPACTED})
    return contexts.is_overtaken(handoff, compaction)
