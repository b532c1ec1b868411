"""Which entries belong to a task: those of each agent, for the time in which it was at it."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from handoffs.models import Assignment, Entry, ImportedSession, Task


class Span(NamedTuple):
    task: int
    agent: int
    began_at: datetime
    ended_at: datetime | None

    def covers(self, moment: datetime) -> bool:
        return self.began_at <= moment and (not self.ended_at or moment < self.ended_at)


def of(tasks: Iterable[int]) -> list[Span]:
    """Oldest first. What an agent does after it has said "done" counts, until it has another task."""
    wanted = set(tasks)
    holders = Assignment.objects.filter(task__in=wanted).values("agent")
    rows = Assignment.objects.filter(agent__in=holders).order_by("-pk")
    next_of_agent: dict[int, datetime] = {}
    next_of_task: dict[int, datetime] = {}
    found = []
    for task, agent, at in rows.values_list("task", "agent", "created_at"):
        if task in wanted:
            ends = filter(None, (next_of_agent.get(agent), next_of_task.get(task)))
            found.append(Span(task, agent, at, min(ends, default=None)))
        next_of_agent[agent] = next_of_task[task] = at
    return found[::-1]


def within(spans: Iterable[Span]) -> Q:
    """For rows that have an `agent` and an `at`."""
    found = Q(pk__in=[])
    for span in spans:
        since = Q(agent=span.agent, at__gte=span.began_at)
        found |= since & Q(at__lt=span.ended_at) if span.ended_at else since
    return found


def entries_in(spans: Iterable[Span]) -> QuerySet[Entry]:
    """With those that were rewound, since their edits may still be in the files."""
    return Entry.objects.filter(within(spans))


def task_of(entry: Entry) -> Task | None:
    if entry.session.cause == ImportedSession.CAUSE:
        return None
    earlier = Assignment.objects.filter(agent=entry.agent_id, created_at__lte=entry.at)
    last = earlier.order_by("pk").last()
    its = [span for span in of([last.task_id]) if span.agent == entry.agent_id] if last else []
    return last.task if last and any(span.covers(entry.at) for span in its) else None
