from typing import Any

from django import forms
from django.core.cache import caches
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.safestring import mark_safe

from adepts import workpads
from fleet.api.base import Request
from fleet.errors import Problem
from fleet.markup.render import render as render_markdown
from fleet.models import Role, Session
from fleet.views.base import allow, back, paged, whole_number
from handoffs.api.snapshots import download, readable
from handoffs.archive import purge, review, search, snapshots
from handoffs.briefing import grounding
from handoffs.formats import checks, skills, structures
from handoffs.formats.claims import claims
from handoffs.formats.document import Document, joined
from handoffs.memory import proposals, spools
from handoffs.models import Finding, Proposal, Question, Snapshot


def choices(names: Any, blank: str) -> list[tuple[str, str]]:
    return [("", blank), *((name, name) for name in names)]


class LogFilter(forms.Form):
    q = forms.CharField(label="Search", required=False, widget=forms.SearchInput)
    agent = forms.CharField(required=False)
    repository = forms.CharField(required=False)
    action = forms.ChoiceField(required=False, choices=choices(skills.ACTIONS, "any"))
    format = forms.ChoiceField(required=False, choices=choices(structures.FORMATS, "any"))
    since = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}))


def rendered(document: Document, action: str = "") -> list[dict[str, Any]]:
    """A document as headed blocks of HTML, in the order written."""
    structure, preface = document.structure, joined(document.preface)
    if document.parts and preface.startswith("# "):  # the page has a title of its own
        preface = preface.partition("\n")[2]
    blocks: list[dict[str, Any]] = [{"html": mark_safe(render_markdown(preface))}]
    for number, part in document.parts.items():
        title = structure.title(structure.sections[number - 1], action)
        label = structure.label(number) if structure.big_picture else ""
        html = mark_safe(render_markdown(part.text))
        blocks.append({"number": number, "title": f"{label} {title}".strip(), "html": html})
    return blocks


@allow(Role.COORDINATOR)
def log(request: Request) -> HttpResponse:
    form = LogFilter(request.GET, label_suffix="")
    form.is_valid()
    page = paged(request, snapshots.log(request.caller, **form.cleaned_data))
    for snapshot in page["items"] if form.cleaned_data.get("q") else ():
        snapshot.snippet = search.snippet_html(snapshot, form.cleaned_data["q"])
    return render(request, "handoffs/log.html", {"form": form, "page": page})


@allow(Role.COORDINATOR)
def snapshot_page(request: Request, pk: int) -> HttpResponse:
    snapshot = get_object_or_404(snapshots.visible_to(request.caller), pk=pk)
    earlier = Snapshot.objects.filter(agent=snapshot.agent, saved_at__lt=snapshot.saved_at)
    key = f"{snapshot.pk}:{snapshot.sha256}:{snapshot.state == Snapshot.State.PURGED}"
    context = {
        "snapshot": snapshot,
        "blocks": caches["html"].get_or_set(
            key, lambda: rendered(snapshot.document, snapshot.action), None
        ),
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
    context: dict[str, Any] = {"workpad": snapshot.agent and workpads.of_agent(snapshot.agent)}
    if context["workpad"] and (paths := claims(snapshot.document).paths):
        try:
            found = workpads.read(context["workpad"], "who", paths=paths)["items"]
            context["known"] = [each for each in found if each["domain"]]
        except Problem as problem:
            context["problem"] = problem.detail
    return render(request, "handoffs/parts/adepts.html", context)


@allow(Role.OPERATOR, "POST")
def purge_snapshot(request: Request, pk: int) -> HttpResponse:
    purge.purge(request.caller, readable(request, pk), request.POST.get("reason", ""))
    return back(request, "The snapshot is purged. Rotate the secret too, and mind your backups.")


@allow(Role.COORDINATOR, "POST")
def resolve_finding(request: Request, pk: int) -> HttpResponse:
    keep, reason = request.POST.get("keep", ""), request.POST.get("reason", "")
    grounding.resolve(request.caller, get_object_or_404(Finding, pk=pk), keep, reason)
    return back(request)


@allow(Role.COORDINATOR)
def compare(request: Request) -> HttpResponse:
    chosen = {whole_number(value) for value in request.GET.getlist("id")}
    pair = list(Snapshot.objects.filter(pk__in=chosen).order_by("saved_at", "pk")[:3])
    if len(pair) != 2:
        raise Problem("pick-two", "Tick exactly two snapshots in the log, then press Compare.")
    context = {"older": pair[0], "newer": pair[1], "sections": list(review.compare(*pair))}
    return render(request, "handoffs/compare.html", context)


@allow(Role.COORDINATOR, "GET", "POST")
def session_page(request: Request, pk: int) -> HttpResponse:
    session = get_object_or_404(Session.objects.select_related("agent"), pk=pk)
    agent, posted = session.agent, request.POST
    if "reviewed" in posted:
        review.mark_reviewed(request.caller, session, posted["reviewed"] == "yes")
    elif request.method == "POST":
        review.add_note(request.caller, agent, posted.get("text", ""), "brief" in posted, session)
    if request.method == "POST":
        return redirect(session)
    sends = agent.sends.filter(created_at__gte=session.created_at).defer("capture")
    story: list[tuple[str, Any]] = [
        *(
            ("send", each)
            for each in sends.filter(
                **{"created_at__lt": session.ended_at} if session.ended_at else {}
            )[:200]
        ),
        *(
            ("snapshot", each)
            for each in session.snapshots.defer("raw").prefetch_related("findings")[:200]
        ),
        *(("handoff", each) for each in session.handoffs.all()[:200]),
        *(("note", each) for each in session.notes.all()[:200]),
    ]
    context = {
        "session": session,
        "story": sorted(story, key=lambda entry: entry[1].created_at),
        "predecessor": agent.sessions.filter(pk__lt=pk).order_by("pk").last(),
        "successor": agent.sessions.filter(pk__gt=pk).order_by("pk").first(),
    }
    return render(request, "handoffs/session.html", context)


@allow(Role.COORDINATOR, "GET", "POST")
def questions(request: Request) -> HttpResponse:
    if "proposal" in request.POST:
        proposal = get_object_or_404(Proposal, pk=whole_number(request.POST["proposal"]))
        proposal.change(closed_by=request.caller.name)
        return back(request)
    if request.method == "POST":
        question = get_object_or_404(Question, pk=whole_number(request.POST.get("question", "")))
        review.answer(request.caller, question, request.POST.get("text", ""))
        return back(request, f"Your answer goes into the next briefing of {question.agent}.")
    context = {
        "page": paged(request, review.open_questions()),
        "proposals": proposals.open_proposals()[:50],
    }
    return render(request, "handoffs/questions.html", context)


@allow(Role.COORDINATOR)
def spool_list(request: Request) -> HttpResponse:
    rows = spools.listing(request.caller, bool(request.GET.get("all"))).defer("snapshot__raw")
    return render(request, "handoffs/spools.html", {"page": paged(request, rows)})
