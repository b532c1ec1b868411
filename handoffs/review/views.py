"""The list of finished tasks, and a task's page with its diff."""

from urllib.parse import urlencode

from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from adepts import workpads
from fleet.errors import Problem
from fleet.models import Role
from fleet.text import storable
from fleet.web.api import Request
from fleet.web.pages import allow, paged, whole_number
from fleet.web.submitting import is_htmx, submit
from handoffs import tasks
from handoffs.domains import work
from handoffs.models import BriefingReceipt, Comment, FileDiff, Task, Word
from handoffs.review import diffs, evidence, highlighting, listing, spans
from handoffs.review.attribution import Authors
from handoffs.review.forms import AcceptTask, AddComment, DeleteComment, SendBack
from handoffs.tasks import words
from handoffs.tasks.listing import lines_of

State = Task.State
MOST_PATHS = 200  # of which adepts are asked


@allow(Role.COORDINATOR)
def review_page(request: Request) -> HttpResponse:
    accepted = Task.objects.filter(state=State.ACCEPTED).select_related("agent")
    context = {
        "finished": listing.finished(),
        "count": Task.objects.filter(state=State.FINISHED).count(),
        "accepted": accepted.order_by("-changed_at")[:10],
    }
    template = "handoffs/review/tasks.html" if is_htmx(request) else "handoffs/review/page.html"
    return render(request, template, context)


@allow(Role.COORDINATOR)
def task_page(request: Request, pk: int) -> HttpResponse:
    task = tasks.find(request.caller, pk)
    page = paged(request, task.words.values_list("pk", flat=True))
    said = words.said_in(Word.objects.filter(pk__in=page["items"]), task.agent)
    is_under_way = task.state == State.WORKING
    is_fresh = not is_under_way or "now" in request.GET
    diff = diffs.of(task, request.GET.get("view", ""), is_fresh)
    receipts = BriefingReceipt.objects.alias(at=F("created_at")).select_related("agent", "session")
    context = {
        "task": task,
        "page": page,
        "unread": words.unread(task),
        "lines": lines_of(said),
        "snapshots": task.snapshots.select_related("agent").defer("raw").order_by("-pk")[:20],
        "transfers": task.transfers.brief().order_by("pk"),
        "evidence": evidence.of(task),
        "used": evidence.cost_of(task),
        "receipts": receipts.filter(spans.within(spans.of([task.pk]))).defer("parts"),
        "diff": diff,
        "files": [(f, address_of(f), pieces) for f, pieces in highlighting.in_pieces(diff.files)],
        "is_under_way": is_under_way,
        "has_journals": work.has_journals(task.agent),
        "is_for_review": task.state in (State.FINISHED, State.ACCEPTED),
    }
    return render(request, "handoffs/task.html", context)


@allow(Role.COORDINATOR)
def next_task(request: Request, pk: int) -> HttpResponse:
    return redirect(listing.after(tasks.find(request.caller, pk)) or "review")


def address_of(file: FileDiff) -> str:
    """Its row is made anew whenever the worktree is read."""
    return urlencode({"view": file.view, "file": file.name})


def file_asked_for(request: Request, task: Task) -> FileDiff:
    view, name = (storable(request.GET.get(key, "")) for key in ("view", "file"))
    if file := task.file_diffs.filter(view=view, name=name).first():
        return file
    raise Problem("not-found", "That file is no longer in the diff. Load the page again.", 404)


@allow(Role.COORDINATOR)
def piece(request: Request, pk: int) -> HttpResponse:
    task = tasks.find(request.caller, pk)
    file = file_asked_for(request, task)
    rows = highlighting.piece_of(file, whole_number(request.GET.get("piece", "")))
    context = {"task": task, "address": address_of(file), "rows": rows}
    return render(request, "handoffs/review/rows.html", context)


@allow(Role.COORDINATOR)
def patch(request: Request, pk: int) -> HttpResponse:
    diff = diffs.of(tasks.find(request.caller, pk), request.GET.get("view", FileDiff.ALL))
    return HttpResponse(diff.text, content_type="text/plain; charset=utf-8")


@allow(Role.COORDINATOR)
def hunk_turn(request: Request, pk: int) -> HttpResponse:
    """It is looked for only now, since a page may have a thousand hunks."""
    task = tasks.find(request.caller, pk)
    file = file_asked_for(request, task)
    number = whole_number(request.GET.get("hunk", ""))
    rows = [row for row in highlighting.rows_of(file.patch) if row.hunk == number]
    added = [row.text for row in rows if row.kind == "add"]
    if entry := Authors(task).entry_of(file.name, added):
        return redirect("entry", entry)
    messages.info(request, f"No transcript that we keep shows who wrote that hunk of {file.name}.")
    return redirect(f"{task.get_absolute_url()}?{urlencode({'view': file.view})}")


@allow(Role.COORDINATOR)
def adepts(request: Request, pk: int) -> HttpResponse:
    task = tasks.find(request.caller, pk)
    workpad = workpads.of_agent(task.agent) if task.agent else None
    names = task.file_diffs.filter(view=FileDiff.ALL).values_list("name", flat=True)
    if not workpad or not names:
        return HttpResponse()
    try:
        code = [name for name in names if not work.NOTE.search(name)][:MOST_PATHS]
        answers = workpads.read(workpad, "who", paths=code, agent_id=task.agent_id)["items"]
    except Problem as problem:
        return render(request, "handoffs/review/adepts.html", {"problem": problem.detail})
    slugs = {answer["domain"] for answer in answers if answer["domain"]}
    domains = work.notes_kept(task, slugs, list(names))
    return render(request, "handoffs/review/adepts.html", {"workpad": workpad, "domains": domains})


@allow(Role.COORDINATOR)
def comment_list(request: Request, pk: int) -> HttpResponse:
    task = tasks.find(request.caller, pk)
    context = {"task": task, "has_journals": work.has_journals(task.agent)}
    return render(request, "handoffs/review/comments.html", context)


@allow(Role.OPERATOR, "POST")
def add_comment(request: Request, pk: int) -> HttpResponse:
    return submit(request, AddComment, tasks.find(request.caller, pk))


@allow(Role.OPERATOR, "POST")
def delete_comment(request: Request, pk: int) -> HttpResponse:
    return submit(request, DeleteComment, get_object_or_404(Comment, pk=pk))


@allow(Role.OPERATOR, "POST")
def return_task(request: Request, pk: int) -> HttpResponse:
    return submit(request, SendBack, tasks.find(request.caller, pk))


@allow(Role.COORDINATOR, "POST")
def accept_task(request: Request, pk: int) -> HttpResponse:
    return submit(request, AcceptTask, tasks.find(request.caller, pk))
