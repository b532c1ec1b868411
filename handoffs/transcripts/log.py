"""Finding stored entries."""

from django.db.models import QuerySet

from fleet import teams
from fleet.access import Caller
from fleet.models import Agent
from fleet.terminal.transcripts.entries import Task, latest_plan
from handoffs.archive import search
from handoffs.models import Entry, Transcript


def visible_to(caller: Caller) -> QuerySet[Entry]:
    """Oldest first. An agent reads only its own, and a lead its team's too."""
    return caller.overseen(Entry.objects.filter(erased=Entry.Erased.NO))


def agents_visible_to(caller: Caller) -> list[str]:
    if caller.agent:
        return sorted(agent.name for agent in teams.with_team(caller.agent))
    return sorted(Transcript.objects.values_list("agent__name", flat=True).distinct())


def of_agent(caller: Caller, agent: Agent) -> QuerySet[Entry]:
    caller.may_oversee(agent)
    return visible_to(caller).filter(agent=agent)


def after(entries: QuerySet[Entry], last: Entry) -> QuerySet[Entry]:
    return entries.filter(at__gte=last.at).exclude(at=last.at, pk__lte=last.pk)


def matching(entries: QuerySet[Entry], query: str) -> QuerySet[Entry]:
    """Newest first."""
    wanted = search.phrases(query)
    if not wanted:
        return entries.none()
    return entries.filter(pk__in=search.entries_holding(wanted)).order_by("-at", "-pk")


def plan_in(entries: QuerySet[Entry]) -> list[Task]:
    """The agent's own plan or to-do list, as these entries leave it."""
    planning = entries.filter(plan__isnull=False, subagent="", rewound=False).only("plan")
    return latest_plan(entry.tasks for entry in planning)
