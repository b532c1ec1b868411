"""A task's page, and turning a person's words into a directive."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from fleet.errors import Problem
from fleet.models import Role
from fleet.web.api import Request
from fleet.web.pages import allow, paged
from fleet.web.submitting import submit
from handoffs import tasks
from handoffs.models import Word
from handoffs.tasks import listing, words
from handoffs.tasks.forms import MakeDirective


@allow(Role.COORDINATOR)
def task_page(request: Request, pk: int) -> HttpResponse:
    task = tasks.find(request.caller, pk)
    page = paged(request, task.words.values_list("pk", flat=True))
    said = words.said_in(Word.objects.filter(pk__in=page["items"]), task.agent)
    context = {
        "task": task,
        "page": page,
        "unread": words.unread(task),
        "lines": listing.lines_of(said),
        "snapshots": task.snapshots.select_related("agent").defer("raw").order_by("-pk")[:20],
        "transfers": task.transfers.brief().order_by("pk"),
    }
    return render(request, "handoffs/task.html", context)


@allow(Role.COORDINATOR, "POST")
def make_directive(request: Request, pk: int) -> HttpResponse:
    rows = Word.objects.filter(pk=pk)
    lines = listing.lines_of(words.said_in(rows, get_object_or_404(rows).agent))
    if not lines:
        raise Problem("not-found", "Those words were purged, or taken back.", 404)
    return submit(request, MakeDirective, lines[0])
