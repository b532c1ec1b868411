"""The queue's page, and the forms that act on a task."""

from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from django.http import HttpResponse
from django.shortcuts import render

from fleet.models import Agent, Role
from fleet.web.api import Request
from fleet.web.pages import allow
from fleet.web.submitting import is_htmx, submit
from handoffs import queue, status, tasks
from handoffs.models import Task
from handoffs.queue import outlook
from handoffs.queue.forms import AddTask, AnswerTask, MoveTask


class Line(NamedTuple):
    """The queue of one repository."""

    repository: str
    tasks: list[Task]
    outlook: str


def line_of(repository: str, queued: list[Task]) -> Line:
    one_for_each_address = {(task.queued_for_id, task.lead_id): task for task in queued}
    takers: set[Agent] = set().union(*map(queue.takers_of, one_for_each_address.values()))
    said = outlook.of_agents(sorted(takers, key=str)) if takers else outlook.of_task(queued[0])
    return Line(repository, queued, said)


@allow(Role.COORDINATOR)
def queue_page(request: Request) -> HttpResponse:
    queued = queue.queued().select_related("queued_for").defer("request")
    by_repository = groupby(sorted(queued, key=attrgetter("repository")), attrgetter("repository"))
    under_way = Task.objects.filter(state__in=Task.OPEN).select_related(
        "agent__binding", "agent__socket"
    )
    working = list(under_way.filter(state=Task.State.WORKING))
    statuses = status.of_each([task.holder for task in working])
    context = {
        "lines": [line_of(repository, list(its)) for repository, its in by_repository],
        "waiting": under_way.filter(state=Task.State.WAITING),
        "working": [(task, statuses[task.holder.pk]) for task in working],
        "to_review": Task.objects.filter(state=Task.State.FINISHED).count(),
    }
    template = "handoffs/queue/tasks.html" if is_htmx(request) else "handoffs/queue/page.html"
    return render(request, template, context)


@allow(Role.OPERATOR, "POST")
def add_task(request: Request) -> HttpResponse:
    return submit(request, AddTask, None)


@allow(Role.OPERATOR, "POST")
def move_task(request: Request, pk: int) -> HttpResponse:
    return submit(request, MoveTask, tasks.find(request.caller, pk))


@allow(Role.COORDINATOR, "POST")
def answer_task(request: Request, pk: int) -> HttpResponse:
    return submit(request, AnswerTask, tasks.find(request.caller, pk))
