"""Finding stored entries."""

from django.db.models import Q, QuerySet

from fleet.access import Caller, teams
from fleet.models import Agent
from handoffs import holdings
from handoffs.models import Entry
from handoffs.snapshots import search

MOST_SORTED = 5000


def visible_to(caller: Caller) -> QuerySet[Entry]:
    """Oldest first. An agent reads its own and those transferred to it, a lead its team's too."""
    entries = Entry.objects.filter(erased=Entry.Erased.NO)
    if not caller.agent:
        return entries
    overseen = Q(agent__in=teams.with_team(caller.agent))
    return entries.filter(overseen | holdings.entries_handed_to(caller.agent))


def givers_to(agent: Agent) -> set[Agent]:
    return {transfer.giver for transfer in holdings.received_by(agent) if transfer.giver}


def of_agent(caller: Caller, agent: Agent) -> QuerySet[Entry]:
    if not caller.agent or agent not in givers_to(caller.agent):
        caller.may_oversee(agent)
    return visible_to(caller).filter(agent=agent)


def matching(entries: QuerySet[Entry], query: str) -> QuerySet[Entry]:
    """Newest first. Where there are too many to sort, that is by arrival, as in the index."""
    wanted = search.phrases(query)
    if not wanted:
        return entries.none()
    holding = search.entries_holding(wanted)
    if holding[MOST_SORTED:].exists():
        return entries.filter(index__words__holds=wanted).order_by(search.LAST_ENTRY_FIRST)
    return entries.filter(pk__in=holding).order_by("-at", "-pk")
