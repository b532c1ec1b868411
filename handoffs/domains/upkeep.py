"""Asking an agent to refresh the notes of the domains that it changed. Nothing waits for that."""

from collections.abc import Iterable

from django.db import transaction

from adepts.workpad import briefs
from fleet import sends
from fleet.models import Agent
from fleet.terminal.pasting import SIGNATURE
from fleet.text import some
from handoffs.domains import visits
from handoffs.models import DomainVisit, Task

MOST_NAMED = 5


def request(rows: Iterable[DomainVisit]) -> str:
    """It is short enough to be typed, and its command is one that runtimes allow."""
    slugs = list(dict.fromkeys(row.slug for row in rows))
    command = briefs.command("refresh", slugs[0] if len(slugs) == 1 else "SLUG")
    return (
        f"You changed code that adepts keep notes on: {some(slugs, MOST_NAMED)}. Refresh the journal "
        f"and handoff.md of each, with this command by itself on one line: `{command} --journal "
        "'what you changed and why, with dead ends' --state 'where that leaves it'`. It records a "
        "branch's work as in flight."
    )


def before_a_snapshot(agent: Agent) -> str:
    """Only this context knows what it did, so each is asked for its own."""
    rows = DomainVisit.objects.filter(session=agent.session_id or 0, was_asked=False)
    owed = [row for row in rows if row.owes_notes]
    return f"{request(owed)} Do that first, and then the snapshot." if owed else ""


def due(agent: Agent, rows: Iterable[DomainVisit], current: Task | None) -> list[DomainVisit]:
    """Those of a task that this context has finished. An earlier one was asked at its handoff."""

    def is_due(row: DomainVisit) -> bool:
        task = row.task or current  # we do not hear every task begin
        if not task or not agent.session or task.state != Task.State.FINISHED:
            return False
        return task.changed_at >= max(agent.session.created_at, row.created_at)

    return [row for row in rows if row.owes_notes and not row.was_asked and is_due(row)]


def at_the_end(rows: list[DomainVisit]) -> str:
    """In the transaction that delivers it."""
    for row in rows:
        row.change(was_asked=True)
    return (
        f"{SIGNATURE} Your task stays finished. {request(rows)} If you committed the task's work, "
        "commit the notes too. Change nothing else, and do not run its check again."
    )


@transaction.atomic
def ask_by_prompt(agent: Agent, task: Task | None) -> bool:
    """Before the queue's next task, if no hook could ask in the turn that finished this one."""
    agent.lock()
    rows = due(agent, visits.of(agent).select_related("task"), task)
    if rows:
        sends.enqueue(agent, at_the_end(rows), "fleet")
    return bool(rows)
