"""Who has worked in a domain, for its page."""

from typing import NamedTuple

from django.db.models import QuerySet

from adepts.models import Workpad
from adepts.workpad.texts import update_title
from handoffs.models import DomainVisit, Task

MOST_SHOWN = 20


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
    return unfinished.filter(repository=workpad.repository, title=update_title(slug))
