"""Telling people why a task has not begun, and that the queue has run out."""

from collections import Counter
from collections.abc import Iterator

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse

from fleet import clock
from fleet.attention import causes
from fleet.attention.probes import only_if_any
from fleet.models import Agent, Alert, Cause, Episode, Send
from fleet.terminal.screen import PaneState
from fleet.text import some
from handoffs import queue, status, tasks
from handoffs.models import Task
from handoffs.queue import taking

State = Task.State
MOST_NAMED = 5
LEFT_BY_A_PERSON = (PaneState.DRAFT, PaneState.COPY_MODE, PaneState.OTHER_VIEW)
IN_THE_WAY = Q(state__in=LEFT_BY_A_PERSON) | Q(is_unlike=True, state=PaneState.READY)


def of_agent(agent: Agent) -> str:
    task = tasks.current(agent)
    word = status.of(agent).word
    if word in status.STOPS:
        return f"{agent} is stopped ({word})"
    if task and task.state == State.WAITING:
        return f"{agent} waits for an answer in {task}"
    if task and task.is_open:
        return f"{agent} is at {task}"
    if agent.state not in (PaneState.READY, PaneState.BUSY):
        return f"{agent} is not ready ({word})"
    return f"{agent} {taking.why_not_free(agent) or 'is free'}"


def of_task(task: Task) -> str:
    if task.state != State.QUEUED:
        return ""
    takers = list(queue.takers_of(task))
    if not takers:
        return f"No agent works in {task.repository} yet. Start one with `fleet launch`."
    return f"It is number {queue.place_of(task)} in its queue. {of_agents(takers)}"


def of_agents(agents: list[Agent]) -> str:
    return f"Now {some(list(map(of_agent, agents[:MOST_NAMED])), MOST_NAMED, len(agents))}."


@only_if_any(lambda: causes.bound().filter(IN_THE_WAY))
def held_up() -> Iterator[Cause]:
    """No time removes these obstacles, and no other episode tells of them."""
    long_ago = clock.ago(settings.FLEET_STALLED_SECONDS)
    for binding in causes.watched().filter(IN_THE_WAY, state_at__lt=long_ago):
        if binding.state == PaneState.READY and not binding.awaits_a_person:
            continue
        agent = binding.agent
        sends = set(agent.sends.filter(state__in=Send.OPEN).values_list("state", flat=True))
        if Send.State.HELD in sends:  # that has an episode of its own
            continue
        if (sends and binding.awaits_a_person) or taking.has_work_waiting(agent):
            said = f"Work waits for it, but it {taking.why_not_free(agent)}."
            yield Cause(agent.pk, Episode.Kind.STALLED, "work", binding.state_at, said)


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
