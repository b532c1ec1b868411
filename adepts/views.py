"""The pages of workpads. All that they show is read by the worker of the workpad's host."""

import posixpath

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.dateparse import parse_datetime

from adepts import workpads
from adepts.forms import BY_OPERATION, Domain, RemoveWorkpad, RosterFilter, WhoKnows
from adepts.links import file_url, linked_html
from adepts.models import Workpad
from adepts.workpad.domains import fields_of
from adepts.workpad.index import without_title
from adepts.workpad.references import slug_in
from fleet.errors import Problem
from fleet.models import Role
from fleet.web.api import Request
from fleet.web.pages import allow, paged
from fleet.web.submissions import earlier_outcome
from fleet.web.submitting import go_on, submit
from handoffs.domains import suggestions, work

BRIEF_TITLES = {
    "auto": "Brief for its adept",
    "founding": "Founding brief",
    "successor": "Successor's brief",
    "migration": "Migration brief",
    "pack": "All that a successor reads",
    "update": "A task to bring it up to date",
    "wrap-up": "Wrap-up brief",
    "journal-section": "Lines for a session journal",
}


@allow(Role.COORDINATOR)
def workpad_list(request: Request) -> HttpResponse:
    page = paged(request, workpads.visible_to(request.caller))
    return render(request, "adepts/workpads.html", {"page": page})


def as_shown(domain: Domain) -> Domain:
    state = next((flag for flag in ("broken", "unmigrated") if domain[flag]), domain["status"])
    moment = domain.get("last_active_at")
    return {**domain, "state": state, "active_at": moment and parse_datetime(moment)}


@allow(Role.COORDINATOR)
def roster(request: Request, pk: int) -> HttpResponse:
    workpad = get_object_or_404(Workpad, pk=pk)
    try:
        reading = workpads.read(workpad, "roster")
    except Problem as problem:
        return render(request, "adepts/unreadable.html", {"workpad": workpad, "problem": problem})
    filters = RosterFilter(request.GET)
    covers = {each["slug"]: each["covers"] for each in reading["items"]}
    context = {
        "branches": workpads.branches_of(workpad, set(covers)),
        "suggestions": suggestions.for_repository(workpad.repository, covers),
        "workpad": workpad,
        "reading": reading,
        "filters": filters,
        "has_domains": bool(reading["items"]),
        "domains": filters.narrow([as_shown(each) for each in reading["items"]]),
    }
    return render(request, "adepts/roster.html", context)


@allow(Role.COORDINATOR)
def health(request: Request, pk: int) -> HttpResponse:
    workpad = get_object_or_404(Workpad, pk=pk)
    filters = WhoKnows(request.GET)
    context = {
        "workpad": workpad,
        "filters": filters,
        "reading": workpads.read(workpad, "coverage"),
        "lint": workpads.read(workpad, "lint")["items"],
    }
    paths = filters.chosen.get("paths")
    if paths:
        context["who"] = workpads.read(workpad, "who", paths=paths[: workpads.MOST_PATHS])["items"]
    return render(request, "adepts/health.html", context)


@allow(Role.COORDINATOR)
def domain(request: Request, pk: int, slug: str) -> HttpResponse:
    workpad = get_object_or_404(Workpad, pk=pk)
    folder = f"adepts/{slug}"
    found = workpads.read(workpad, "domain", slug=slug)
    targets = found.get("targets", {})
    index = without_title(found.get("body", found["scope"]))
    handoff_fields, handoff = fields_of(found["handoff"]["text"])
    handoff = without_title(handoff)
    head = found.get("head") or ""
    is_current = found["drift"]["state"] == "current"
    is_verified = is_current or (found["verified_at"] or "").startswith(head)
    context = {
        "workpad": workpad,
        "reading": found,
        "domain": as_shown(found),
        "index": linked_html(workpad, index, targets),
        "handoff": linked_html(workpad, handoff, targets, prefix="handoff-"),
        "handoff_fields": handoff_fields,
        "can_verify": head and found["covers"] and not is_verified,  # it would change the drift
        "can_update": workpad.repository and "successor" in found.get("briefs", []),
        "work": work.in_domain(workpad, slug),
        "documents": [(name, file_url(workpad, folder, name)) for name in found["documents"]],
        "journal": [(name, file_url(workpad, folder, name)) for name in found["journal"]],
        "related": [(other, f"../{other}/" in targets) for other in found["related"]],
        "briefs": [(kind, BRIEF_TITLES[kind]) for kind in found.get("briefs", [])],
    }
    return render(request, "adepts/domain.html", context)


@allow(Role.COORDINATOR)
def document(request: Request, pk: int) -> HttpResponse:
    workpad = get_object_or_404(Workpad, pk=pk)
    path = posixpath.normpath(request.GET.get("path", ""))
    found = workpads.read(workpad, "document", path=path)
    fields, body = fields_of(found["text"])
    context = {
        "workpad": workpad,
        "reading": found,
        "title": path,
        "is_markdown": path.lower().endswith((".md", ".markdown")),
        "fields": fields,
        "html": linked_html(workpad, body, found.get("targets", {})),
        "slug": slug_in(path),
    }
    return render(request, "adepts/document.html", context)


@allow(Role.COORDINATOR)
def brief(request: Request, pk: int, slug: str) -> HttpResponse:
    workpad = get_object_or_404(Workpad, pk=pk)
    kind = request.GET.get("kind", "auto")
    found = workpads.read(workpad, "brief", slug=slug, kind=kind, journal="")
    context = {"workpad": workpad, "reading": found, "title": BRIEF_TITLES[kind], "slug": slug}
    return render(request, "adepts/brief.html", context)


@allow(Role.COORDINATOR)
def migration(request: Request, pk: int, slug: str) -> HttpResponse:
    """What a migration would do. Nothing is written."""
    workpad = get_object_or_404(Workpad, pk=pk)
    try:
        plan = workpads.write(request.caller, workpad, "migrate", slug=slug, apply=False)
    except Problem as problem:
        if problem.code == "nothing-to-migrate":  # as after the Back button
            return redirect("domain", pk, slug)
        raise
    context = {"workpad": workpad, "slug": slug, "plan": plan}
    return render(request, "adepts/migration.html", context)


@allow(Role.COORDINATOR, "POST")
def write(request: Request, pk: int) -> HttpResponse:
    workpad = get_object_or_404(Workpad, pk=pk)
    form = BY_OPERATION.get(request.POST.get("operation", ""))
    if not form:
        raise Problem("bad-request", f"Choose one of: {', '.join(BY_OPERATION)}.")
    return submit(request, form, workpad)


@allow(Role.OPERATOR, "POST")
def remove(request: Request, pk: int) -> HttpResponse:
    workpad = Workpad.objects.filter(pk=pk).first()
    if workpad:
        return submit(request, RemoveWorkpad, workpad)
    outcome = earlier_outcome(request)
    if not outcome:
        raise Http404
    return go_on(request, outcome)
