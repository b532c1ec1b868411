"""Telling people why a task has not begun, and that the queue has run out."""

from collections import Counter
from collections.abc import Iterable

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse

from fleet import clock
from fleet.models import Agent, Alert
from fleet.text import some
from handoffs import queue, tasks
from handoffs.models import Task
from handoffs.queue import taking

State = Task.State


def of_agent(agent: Agent) -> str:
    task = tasks.current(agent)
    if task and task.state == State.WAITING:
        return f"{agent} waits for an answer in {task}"
    if task and task.is_open:
        return f"{agent} is at {task}"
    return f"{agent} {taking.why_not_free(agent) or 'is free'}"


def of_task(task: Task) -> str:
    if task.state != State.QUEUED:
        return ""
    takers = list(queue.takers_of(task))
    if not takers:
        return f"No agent works in {task.repository} yet. Start one with `fleet launch`."
    return f"It is number {queue.place_of(task)} in its queue. {of_agents(takers)}"


def of_agents(agents: Iterable[Agent], most: int = 5) -> str:
    agents = list(agents)
    return f"Now {some(list(map(of_agent, agents[:most])), most, len(agents))}."


def in_run() -> QuerySet[Task]:
    return Task.objects.filter(is_in_run=True)


def report_runs_that_are_over() -> None:
    """A run is all that was queued in a repository since its queue last ran out."""
    under_way = in_run().filter(state__in=(State.QUEUED, State.WORKING)).values("repository")
    over = in_run().exclude(repository__in=under_way)
    for repository in set(over.values_list("repository", flat=True)):
        with transaction.atomic():
            run = dict(over.filter(repository=repository).values_list("pk", "state"))
            counts = Counter(run.values())
            is_first = over.filter(pk__in=run).update(is_in_run=False)
            if is_first and (counts[State.FINISHED] or counts[State.WAITING]):
                said = f"{counts[State.FINISHED]} to review, {counts[State.WAITING]} waiting for an answer"
                name = repository.rpartition("/")[2] or "an agent"
                key = f"queue:{max(run)}:{clock.now():%Y-%m-%dT%H:%M:%S}"
                Alert.raise_once(key, f"The queue of {name} has run out: {said}.", reverse("queue"))
