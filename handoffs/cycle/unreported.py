"""Learning from an agent's transcript what its hooks do not report."""

from django.db import transaction

from fleet import agents
from fleet.models import Agent, Session
from fleet.terminal.runtime import Event
from fleet.terminal.transcripts.entries import Kind
from handoffs.briefing import composing
from handoffs.cycle import settling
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
    if handoff and handoff.is_carrying_out:  # that opens its own session
        return False
    agent = agents.everyone().get(pk=agent.pk)
    session = agent.session
    if not session or session.ended_at or not agent.binding:
        return False
    # One from before the present session, or before we knew the process, is history.
    since = max(session.created_at, agent.binding.created_at)
    own = agent.entries.filter(subagent="", transcript__imported=False)
    moment = own.filter(kind=Kind.COMPACTION, at__gt=since).values_list("at", flat=True).first()
    if not moment:
        return False

    composing.start_session(agent, Session.UNPLANNED, began=moment)
    session.change(ended_at=moment)
    if agent.open_turn():  # so no prompt comes before its next step
        agent.change(briefing_owed=True)
    if handoff:
        settling.end_if_overtaken(handoff, compacted_at=moment)
    return True
