"""Writing a snapshot in the browser. The draft is saved with every preview."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from fleet.errors import Problem
from fleet.models import Agent, Role
from fleet.web.api import Request
from fleet.web.pages import allow, paged
from fleet.web.submitting import go_on, is_htmx, posted_row, submit
from handoffs import snapshots
from handoffs.models import Draft, Snapshot
from handoffs.snapshots import editing
from handoffs.snapshots.draft_forms import (
    DiscardDraft,
    StartDraft,
    StartDraftFromSnapshot,
    WriteDraft,
)
from handoffs.snapshots.drafts import markdown_of
from handoffs.snapshots.operations import download
from handoffs.snapshots.views import rendered


@allow(Role.COORDINATOR, "GET", "POST")
def drafts(request: Request) -> HttpResponse:
    if "snapshot" in request.POST:
        snapshot = posted_row(request, "snapshot", Snapshot.objects.all())
        return submit(request, StartDraftFromSnapshot, snapshot)
    if request.method == "POST":
        return submit(request, StartDraft, None)
    rows = Draft.objects.select_related("agent").defer("fields").order_by("-saved_at")
    context = {
        "page": paged(request, rows),
        "has_agents": Agent.objects.filter(retired_at=None).exists(),
    }
    return render(request, "handoffs/drafts.html", context)


@allow(Role.COORDINATOR, "GET", "POST")
def draft_page(request: Request, pk: int) -> HttpResponse:
    is_a_save = request.method == "POST" and "intent" not in request.POST
    if is_a_save and not Draft.objects.filter(pk=pk).exists():
        raise editing.gone()
    draft = get_object_or_404(Draft, pk=pk)
    if request.method == "POST":
        return change_draft(request, draft)
    if "refused" in request.GET:
        return download(bytes(draft.refused or b""))
    return show_draft(request, WriteDraft(request, draft))


def change_draft(request: Request, draft: Draft) -> HttpResponse:
    intent = request.POST.get("intent", "")
    if intent == "discard":
        return submit(request, DiscardDraft, draft)
    if intent not in ("archive", ""):
        raise Problem("bad-request", "Archive the draft, or discard it.")
    form = WriteDraft(request, draft, request.POST)
    if not intent:
        form.save()
    elif outcome := form.submit():
        return go_on(request, outcome)
    return show_draft(request, form)


def show_draft(request: Request, form: WriteDraft) -> HttpResponse:
    template = "handoffs/parts/draft_saved.html" if is_htmx(request) else "handoffs/draft.html"
    return render(request, template, {"form": form, **preview(form.subject)})


def preview(draft: Draft) -> dict[str, Any]:
    try:
        document = snapshots.read(markdown_of(draft), expecting_form=True)
    except Problem as problem:
        return {"draft": draft, "problem": problem.detail}
    return {"draft": draft, "blocks": rendered(document, draft.action)}
