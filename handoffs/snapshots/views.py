"""The pages of snapshots, questions and spools."""

from typing import NotRequired, TypedDict

from django.core.cache import caches
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.safestring import SafeString

from adepts import workpads
from fleet.errors import Problem
from fleet.models import Role
from fleet.templatetags.fleet import markdown
from fleet.web.api import Request
from fleet.web.pages import allow, paged
from fleet.web.submitting import posted_row, submit
from handoffs import purge, snapshots
from handoffs.formats import checks
from handoffs.formats.claims import claims
from handoffs.formats.document import Document, joined
from handoffs.memory import proposals
from handoffs.memory.forms import CloseProposal
from handoffs.memory.note_forms import AnswerQuestion
from handoffs.models import Finding, Proposal, Question, Snapshot
from handoffs.sessions.log_forms import TickedSnapshots
from handoffs.snapshots import comparison, grounding, spools
from handoffs.snapshots.forms import PurgeSnapshot, ResolveFinding
from handoffs.snapshots.operations import download, readable
from handoffs.snapshots.question_forms import DismissQuestion, ReopenQuestion
from handoffs.snapshots.questions import open_questions, settled_questions

MOST_SETTLED = 20


class Block(TypedDict):
    """A section of a document or, with no number and title, the text above the first."""

    number: NotRequired[int]
    title: NotRequired[str]
    html: SafeString


def rendered(document: Document, action: str = "") -> list[Block]:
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


def cached_blocks(snapshot: Snapshot) -> list[Block] | None:
    is_purged = snapshot.state == Snapshot.State.PURGED
    key = f"{snapshot.pk}:{snapshot.sha256}:{is_purged}"
    blocks: list[Block] | None = caches["html"].get_or_set(
        key, lambda: rendered(snapshot.document, snapshot.action), timeout=None
    )
    return blocks


@allow(Role.COORDINATOR)
def snapshot_page(request: Request, pk: int) -> HttpResponse:
    snapshot = get_object_or_404(snapshots.visible_to(request.caller), pk=pk)
    earlier = Snapshot.objects.filter(agent=snapshot.agent, saved_at__lt=snapshot.saved_at)
    earlier = earlier.exclude(state=Snapshot.State.PURGED)
    context = {
        "snapshot": snapshot,
        "blocks": cached_blocks(snapshot),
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
    paths = claims(snapshot.document).paths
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
    if "dismiss" in request.POST:
        question = posted_row(request, "dismiss", Question.objects.all())
        return submit(request, DismissQuestion, question)
    if "reopen" in request.POST:
        question = posted_row(request, "reopen", Question.objects.all())
        return submit(request, ReopenQuestion, question)
    if request.method == "POST":
        question = posted_row(request, "question", Question.objects.all())
        return submit(request, AnswerQuestion, question)
    context = {
        "page": paged(request, open_questions()),
        "settled": settled_questions()[:MOST_SETTLED],
        "proposals": proposals.open_proposals()[:50],
    }
    return render(request, "handoffs/questions.html", context)


@allow(Role.COORDINATOR)
def spool_list(request: Request) -> HttpResponse:
    include_spent = bool(request.GET.get("all"))
    rows = spools.listing(request.caller, include_spent).defer("snapshot__raw")
    return render(request, "handoffs/spools.html", {"page": paged(request, rows)})
