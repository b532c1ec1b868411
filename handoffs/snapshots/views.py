"""The pages of snapshots, questions, spools and drafts."""

from typing import NotRequired, TypedDict

from django.core.cache import caches
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.safestring import SafeString

from adepts import workpads
from fleet.errors import Problem
from fleet.models import Agent, Role
from fleet.templatetags.fleet import markdown
from fleet.web.api import Request
from fleet.web.pages import allow, paged
from fleet.web.submitting import go_on, is_htmx, posted_row, submit
from handoffs import purge, snapshots
from handoffs.formats import checks
from handoffs.formats.claims import cited_paths
from handoffs.formats.document import Document, joined
from handoffs.memory import proposals
from handoffs.memory.forms import CloseProposal
from handoffs.memory.note_forms import AnswerQuestion
from handoffs.models import Draft, Finding, Proposal, Question, Snapshot
from handoffs.sessions.forms import TickedSnapshots
from handoffs.snapshots import comparison, editing, grounding, spools
from handoffs.snapshots.draft_forms import (
    DiscardDraft,
    StartDraft,
    StartDraftFromSnapshot,
    WriteDraft,
)
from handoffs.snapshots.drafts import markdown_of
from handoffs.snapshots.forms import DismissQuestion, PurgeSnapshot, ReopenQuestion, ResolveFinding
from handoffs.snapshots.operations import download, readable
from handoffs.snapshots.questions import SETTLED_ON_A_PAGE, open_questions, settled_questions


class Block(TypedDict):
    """A section of a document or, with no number and title, the text above the first."""

    number: NotRequired[int]
    title: NotRequired[str]
    html: SafeString


def rendered(document: Document, action: str) -> list[Block]:
    """A document as headed blocks of HTML, in the order written."""
    structure = document.structure
    preface = joined(document.preface)
    if document.parts and preface.startswith("# "):  # the page has a title of its own
        preface = preface.partition("\n")[2]
    blocks = [Block(html=markdown(preface))]
    for number, part in document.parts.items():
        title = structure.title(structure.sections[number - 1], action)
        if structure.big_picture:
            title = f"{structure.label(number)} {title}"
        blocks.append(Block(number=number, title=title, html=markdown(part.text)))
    return blocks


@allow(Role.COORDINATOR)
def snapshot_page(request: Request, pk: int) -> HttpResponse:
    snapshot = get_object_or_404(snapshots.visible_to(request.caller), pk=pk)
    grounding.recheck_for_page(snapshot)
    earlier = Snapshot.objects.filter(agent=snapshot.agent, saved_at__lt=snapshot.saved_at)
    earlier = earlier.exclude(state=Snapshot.State.PURGED)
    key = f"{pk}:{snapshot.sha256}:{snapshot.state == Snapshot.State.PURGED}"
    blocks = caches["html"].get_or_set(
        key, lambda: rendered(snapshot.document, snapshot.action), timeout=None
    )
    context = {
        "snapshot": snapshot,
        "blocks": blocks,
        "report": checks.report(snapshot.document),
        "findings": [(each, grounding.describe(each)) for each in snapshot.findings.all()],
        "previous": earlier.order_by("-saved_at").values_list("pk", flat=True).first(),
    }
    return render(request, "handoffs/snapshot.html", context)


@allow(Role.COORDINATOR)
def snapshot_raw(request: Request, pk: int) -> HttpResponse:
    return download(bytes(readable(request, pk).raw))


@allow(Role.COORDINATOR)
def snapshot_adepts(request: Request, pk: int) -> HttpResponse:
    snapshot = get_object_or_404(Snapshot, pk=pk)
    workpad = workpads.of_agent(snapshot.agent) if snapshot.agent else None
    paths = cited_paths(snapshot.document)
    if not workpad or not paths:
        return HttpResponse()
    try:
        answers = workpads.read(workpad, "who", paths=paths)["items"]
    except Problem as problem:
        return render(request, "handoffs/parts/adepts.html", {"problem": problem.detail})
    known = [answer for answer in answers if answer["domain"]]
    return render(request, "handoffs/parts/adepts.html", {"workpad": workpad, "known": known})


@allow(Role.OPERATOR, "GET", "POST")
def purge_snapshot(request: Request, pk: int) -> HttpResponse:
    """What a purge would change takes a while to find, so its page loads that when it is asked."""
    snapshot = get_object_or_404(Snapshot, pk=pk)
    if request.method == "POST":
        return submit(request, PurgeSnapshot, snapshot)
    context = {"snapshot": snapshot, "plan": purge.plan(snapshot)}
    return render(request, "handoffs/purge_snapshot.html", context)


@allow(Role.COORDINATOR, "POST")
def resolve_finding(request: Request, pk: int) -> HttpResponse:
    return submit(request, ResolveFinding, get_object_or_404(Finding, pk=pk))


@allow(Role.COORDINATOR)
def compare(request: Request) -> HttpResponse:
    ticked = TickedSnapshots(request.GET).chosen.get("id", [])
    if len(ticked) == 1:
        return redirect(reverse("log", query={"against": ticked[0].pk}))
    if len(ticked) != 2:
        raise Problem("pick-two", "Tick exactly two snapshots in the log, then press Compare.")
    older, newer = ticked
    for snapshot in ticked:
        snapshots.check_not_purged(snapshot)
    sections = list(comparison.compare(older, newer))
    context = {
        "older": older,
        "newer": newer,
        "sections": sections,
        "changed": sum(section.changed for section in sections),
    }
    return render(request, "handoffs/compare.html", context)


@allow(Role.COORDINATOR, "GET", "POST")
def questions(request: Request) -> HttpResponse:
    if "proposal" in request.POST:
        proposal = posted_row(request, "proposal", Proposal.objects.all())
        return submit(request, CloseProposal, proposal)
    for button, form in (("dismiss", DismissQuestion), ("reopen", ReopenQuestion)):
        if button in request.POST:
            return submit(request, form, posted_row(request, button, Question.objects.all()))
    if request.method == "POST":
        question = posted_row(request, "question", Question.objects.all())
        return submit(request, AnswerQuestion, question)
    settled = settled_questions().select_related("agent", "answer__send")
    context = {
        "page": paged(request, open_questions()),
        "settled": Paginator(settled, SETTLED_ON_A_PAGE).get_page(request.GET.get("settled")),
        "proposals": proposals.open_proposals()[:50],
    }
    return render(request, "handoffs/questions.html", context)


@allow(Role.COORDINATOR)
def spool_list(request: Request) -> HttpResponse:
    include_spent = bool(request.GET.get("all"))
    rows = spools.listing(request.caller, include_spent).defer("snapshot__raw")
    return render(request, "handoffs/spools.html", {"page": paged(request, rows)})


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
    """The draft is saved with every preview."""
    is_a_save = request.method == "POST" and "intent" not in request.POST
    if is_a_save and not Draft.objects.filter(pk=pk).exists():
        raise editing.gone()
    draft = get_object_or_404(Draft, pk=pk)
    intent = request.POST.get("intent", "")
    if intent == "discard":
        return submit(request, DiscardDraft, draft)
    if intent not in ("archive", ""):
        raise Problem("bad-request", "Archive the draft, or discard it.")

    if request.method == "POST":
        form = WriteDraft(request, draft, request.POST)
        if not intent:
            form.save()
        elif outcome := form.submit():
            return go_on(request, outcome)
    elif "refused" in request.GET:
        return download(bytes(draft.refused or b""))
    else:
        form = WriteDraft(request, draft)

    template = "handoffs/parts/draft_saved.html" if is_htmx(request) else "handoffs/draft.html"
    context = {"form": form, "draft": draft}
    try:
        document = snapshots.read(markdown_of(draft), expecting_form=True)
    except Problem as problem:
        return render(request, template, context | {"problem": problem.detail})
    return render(request, template, context | {"blocks": rendered(document, draft.action)})
