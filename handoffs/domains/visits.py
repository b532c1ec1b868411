"""Noting which domains an agent's tool calls touch, and whether it has kept their notes.

`Visits` is cached by the agent's owner. A call that brings no news is decided from it alone.
"""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Q, QuerySet

from adepts.atlas import Atlas
from adepts.workpad import domains
from adepts.workpad.files import Pad
from fleet import clock
from fleet.errors import Problem
from fleet.hooks.reports import HookEvent
from fleet.models import Agent
from handoffs.models import DomainVisit, Task

MOST_TOLD_AT_ONCE = 3
WITHIN_ONE_CALL = timedelta(seconds=2)  # which may write both the code and the notes


def of(agent: Agent) -> QuerySet[DomainVisit]:
    """Those of its context, and those of its task in earlier ones."""
    of_its_task = Q(task__in=Task.objects.filter(agent=agent, is_current=True))
    return DomainVisit.objects.filter(Q(session=agent.session_id or 0) | of_its_task)


class Touch(NamedTuple):
    slug: str
    path: str  # from the top
    is_an_edit: bool


class Visits:
    """An agent in a repository that has domains."""

    def __init__(self, agent: Agent, atlas: Atlas) -> None:
        self.atlas = atlas
        self.rows = list(of(agent).select_related("task"))

    @property
    def owes_notes(self) -> bool:
        return any(row.owes_notes for row in self.rows)

    def touches(self, event: HookEvent) -> list[Touch]:
        """One for each domain."""
        found: dict[str, Touch] = {}
        for paths, is_an_edit in ((event.edited, True), (event.read, False)):
            for path in paths:
                if slug := self.atlas.domain_of(path):
                    found.setdefault(slug, Touch(slug, self.atlas.from_the_top(path), is_an_edit))
        return list(found.values())

    def untold(self, agent: Agent, event: HookEvent) -> list[Touch]:
        """A subagent has a context of its own, so what it reads tells its parent nothing."""
        if event.subagent or not agent.session_id:
            return []
        told = {
            row.slug for row in self.rows if row.was_told and row.session_id == agent.session_id
        }
        return [each for each in self.touches(event) if each.slug not in told][:MOST_TOLD_AT_ONCE]

    def record(self, agent: Agent, task: Task | None, event: HookEvent) -> None:
        """It writes at a domain's first touch and its first edit, and at no other."""
        if not agent.session_id:
            return
        task_id = task.pk if task and task.state not in Task.SETTLED else None
        for touch in self.touches(event):
            key = (touch.slug, agent.session_id, task_id)
            row = next((r for r in self.rows if (r.slug, r.session_id, r.task_id) == key), None)
            changed_at = event.at if touch.is_an_edit else None
            if not row:
                row = DomainVisit.objects.create(
                    workpad_id=self.atlas.use.workpad_id,
                    slug=touch.slug,
                    agent=agent,
                    session_id=agent.session_id,
                    task=task if task_id else None,
                    created_at=event.at,
                    changed_at=changed_at,
                )
                self.rows.append(row)
            elif changed_at and not row.owes_notes:
                # A task that is open again, as after a review, is asked again at its new end.
                was_asked = row.was_asked and not (task and task.is_open)
                row.change(changed_at=changed_at, refreshed_at=None, was_asked=was_asked)

    def mark_told(self, agent: Agent, slug: str) -> None:
        for row in self.rows:
            if row.slug == slug and row.session_id == agent.session_id:
                row.change(was_told=True)

    def may_have_refreshed(self, event: HookEvent) -> bool:
        wrote_notes = event.keeps_notes or any(map(self.atlas.is_a_note, event.edited))
        return wrote_notes and self.owes_notes

    def note_refreshed(self) -> None:
        """On the host. A call says only that it tried, so the files have to show it."""
        pad = self.atlas.use.pad
        for row in self.rows:
            if row.changed_at and not row.refreshed_at:
                written = notes_written_at(pad, row.slug)
                if written and written >= row.changed_at - WITHIN_ONE_CALL:
                    row.change(refreshed_at=clock.now())


def notes_written_at(pad: Pad, slug: str) -> datetime | None:
    """The earlier of when its handoff.md and its journal were last written."""
    with suppress(Problem, OSError):
        domain = domains.find(pad, slug)
        handoff, *entries = (
            pad.inside(domain.folder, name).stat().st_mtime
            for name in (domain.handoff_name, *domain.journal)
        )
        if entries:
            return clock.from_host(min(handoff, max(entries)))
    return None
