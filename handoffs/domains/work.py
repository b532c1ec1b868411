"""Who has worked in a domain, for its page, and where a task has, for its review."""

import re
from typing import NamedTuple

from django.db.models import QuerySet

from adepts.models import Use, Workpad
from adepts.workpad.files import HANDOFF
from adepts.workpad.texts import update_title
from fleet.models import Agent
from handoffs.carried.words import title_of
from handoffs.models import DomainVisit, Task

MOST_SHOWN = 20
NOTE = re.compile(r"(?:^|/)adepts/[^/]+/(?:journal/)?[^/]+\.md$")


class Work(NamedTuple):
    visits: list[DomainVisit]  # the latest first
    total: int
    present: list[DomainVisit]  # one for each agent that is there now
    update: Task | None  # that is to bring its notes up to date


def in_domain(workpad: Workpad, slug: str) -> Work:
    rows = DomainVisit.objects.filter(workpad=workpad, slug=slug).order_by("-pk")
    rows = rows.select_related("agent__binding", "agent__socket", "task")
    at_it = rows.filter(task__is_current=True, task__state__in=Task.OPEN)
    untasked = rows.filter(task=None, session__ended_at=None)
    present = {
        row.agent_id: row
        for row in (at_it | untasked).filter(agent__retired_at=None, agent__asleep=False)
        if not row.task or row.task.agent_id == row.agent_id
    }
    update = updates(workpad, slug).first()
    return Work(list(rows[:MOST_SHOWN]), rows.count(), list(present.values()), update)


def updates(workpad: Workpad, slug: str) -> QuerySet[Task]:
    unfinished = Task.objects.filter(state__in=(Task.State.QUEUED, *Task.OPEN))
    return unfinished.filter(repository=workpad.repository, title=title_of(update_title(slug)))


def notes_kept(task: Task, slugs: set[str], changed_files: list[str]) -> list[tuple[str, bool]]:
    """Each domain that it changed, by its diff or by its calls, and whether its notes followed."""
    visits = list(task.visits.exclude(changed_at=None))

    def is_refreshed(slug: str) -> bool:
        if seen := [visit for visit in visits if visit.slug == slug]:
            return not any(visit.owes_notes for visit in seen)
        inside = [f"/{name}".partition(f"/adepts/{slug}/")[2] for name in changed_files]
        return HANDOFF in inside and any(name.startswith("journal/") for name in inside)

    return [(slug, is_refreshed(slug)) for slug in sorted(slugs | {each.slug for each in visits})]


def has_journals(agent: Agent | None) -> bool:
    return Use.objects.filter(agent=agent).exclude(domains={}).exists()
