"""Finding stored entries."""

import re
from datetime import datetime, timedelta

from django.db.models import OuterRef, Q, QuerySet, Subquery

from fleet.access import Caller, teams
from fleet.models import Agent
from fleet.terminal.transcripts.entries import Kind
from handoffs import holdings
from handoffs.models import Commit, Entry
from handoffs.snapshots import search

MOST_SORTED = 5000
HASH = re.compile(r"[0-9a-fA-F]{7,64}")
COMMITS = re.compile(r"\b(?:git|jj)\b[^\n|;&]{0,200}? (?:commit|cherry-pick|revert|merge)\b")
LONGEST_COMMIT = timedelta(minutes=10)  # from the call, since tests and hooks may run first


def visible_to(caller: Caller) -> QuerySet[Entry]:
    """Oldest first. An agent reads its own and those transferred to it, a lead its team's too."""
    entries = Entry.objects.filter(erased=Entry.Erased.NO)
    if not caller.agent:
        return entries
    overseen = Q(agent__in=teams.with_team(caller.agent))
    return entries.filter(overseen | holdings.entries_handed_to(caller.agent))


def givers_to(agent: Agent) -> QuerySet[Agent]:
    return Agent.objects.filter(pk__in={tenure.giver for tenure in holdings.received_by(agent)})


def of_agent(caller: Caller, agent: Agent) -> QuerySet[Entry]:
    if caller.agent and agent not in teams.with_team(caller.agent):
        if not givers_to(caller.agent).contains(agent):
            caller.may_oversee(agent)
        return visible_to(caller).filter(agent=agent)
    return agent.entries.filter(erased=Entry.Erased.NO)


def newest(caller: Caller, most: int) -> QuerySet[Entry]:
    """Newest first, of which only the first `most` are sure to be there.

    Entries are in order only for each agent. But if one has that many since some moment, no entry
    from before it can be among them.
    """
    whose = Agent.objects.all()
    if caller.agent:
        whose = whose.filter(pk__in=[agent.pk for agent in teams.with_team(caller.agent)])
    its = Entry.objects.filter(agent=OuterRef("pk"), erased=Entry.Erased.NO).reverse()
    moments = whose.values_list(Subquery(its.values("at")[most : most + 1]))
    horizon = max((moment for [moment] in moments if moment), default=None)
    return since(visible_to(caller).reverse(), horizon)


def since(entries: QuerySet[Entry], moment: datetime | None) -> QuerySet[Entry]:
    """Naming every agent lets the database use the index of each one's entries."""
    everyone = list(Agent.objects.values_list("pk", flat=True))
    return entries.filter(agent__in=everyone, at__gte=moment) if moment else entries


def matching(entries: QuerySet[Entry], query: str, among: int = 0) -> QuerySet[Entry]:
    """Newest first. Where there are too many to sort, that is by arrival, as in the index.

    Then `among` keeps only that many, so that a further filter need not read them all.
    """
    wanted = search.phrases(query)
    if not wanted:
        return entries.none()
    holding = search.entries_holding(wanted)
    if holding[MOST_SORTED:].exists():
        many = entries.filter(index__words__holds=wanted).order_by(search.LAST_ENTRY_FIRST)
        beyond = list(many.values_list("pk", flat=True)[among : among + 1]) if among else []
        return many.filter(index__pk__gt=beyond[0]) if beyond else many
    found = Q(pk__in=holding)
    if HASH.fullmatch(query.strip()) and (call := call_that_made(query.strip(), entries)):
        found = Q(pk__in=[call.pk, *holding.values_list("pk", flat=True)])
    return entries.filter(found).order_by("-at", "-pk")


def call_that_made(sha: str, entries: QuerySet[Entry]) -> Entry | None:
    """git printed the hash in its result, or it ran as the commit appeared in its agent's worktree."""
    sha = sha.lower()
    calls = entries.filter(kind=Kind.TOOL).exclude(command="").reverse()
    printed = re.compile(rf"^\[[^\n]{{1,200}} ({sha[:7]}[0-9a-f]*)\] ", re.MULTILINE)
    holding = search.entries_holding([search.words_of(sha)])
    for result in entries.filter(kind=Kind.RESULT, pk__in=holding)[:50]:
        if any(sha.startswith(each[: len(sha)]) for each in printed.findall(result.text)):
            call = calls.filter(session=result.session_id, call_id=result.call_id).first()
            if call and COMMITS.search(call.command):
                return call
    found = []
    for commit in Commit.objects.filter(sha__startswith=sha)[:10]:
        moments = (commit.at - LONGEST_COMMIT, commit.at + timedelta(seconds=1))
        recent = calls.filter(agent=commit.agent_id, at__range=moments)
        found += [call for call in recent[:1] if COMMITS.search(call.command)]
    return found[0] if len(found) == 1 else None
