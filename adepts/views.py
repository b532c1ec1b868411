"""The pages of workpads. All that they show is read by the worker of the workpad's host."""

import posixpath
import re

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from adepts import workpads
from adepts.forms import BY_OPERATION, Domain, RosterFilter, WhoKnows
from adepts.links import file_url, linked_html
from adepts.models import Workpad
from adepts.workpad import briefs
from adepts.workpad.domains import fields_of
from fleet.api.base import Request
from fleet.errors import Problem
from fleet.models import Role
from fleet.views.base import allow, paged
from fleet.views.submitting import submit

MOST_PATHS = 200
INSIDE_A_DOMAIN = re.compile(r"adepts/(?P<slug>[^/_][^/]*)/")


@allow(Role.COORDINATOR)
def workpad_list(request: Request) -> HttpResponse:
    page = paged(request, workpads.visible_to(request.caller))
    return render(request, "adepts/workpads.html", {"page": page})


def state_of(domain: Domain) -> str:
    if domain["broken"]:
        return "broken"
    if domain["unmigrated"]:
        return "unmigrated"
    return str(domain["status"])


@allow(Role.COORDINATOR)
def roster(request: Request, pk: int) -> HttpResponse:
    workpad = get_object_or_404(Workpad, pk=pk)
    reading = workpads.read(workpad, "roster")
    domains = [{**each, "state": state_of(each)} for each in reading["items"]]
    filters = RosterFilter(request.GET)
    context = {
        "workpad": workpad,
        "reading": reading,
        "filters": filters,
        "domains": filters.narrow(domains),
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
    if paths := filters.chosen.get("paths"):
        context["who"] = workpads.read(workpad, "who", paths=paths[:MOST_PATHS])["items"]
    return render(request, "adepts/health.html", context)


@allow(Role.COORDINATOR)
def domain(request: Request, pk: int, slug: str) -> HttpResponse:
    workpad = get_object_or_404(Workpad, pk=pk)
    folder = f"adepts/{slug}"
    found = workpads.read(workpad, "domain", slug=slug)
    for entry in found["reading"]:
        entry["url"] = file_url(workpad, folder, entry["path"])
    handoff_fields, handoff = fields_of(found["handoff"]["text"])
    context = {
        "workpad": workpad,
        "reading": found,
        "domain": found,
        "scope": linked_html(workpad, folder, found["scope"]),
        "handoff": linked_html(workpad, folder, handoff),
        "handoff_fields": handoff_fields,
        "documents": [(name, file_url(workpad, folder, name)) for name in found["documents"]],
        "journal": [(name, file_url(workpad, folder, name)) for name in found["journal"]],
        "kinds": [kind for kind in briefs.KINDS if kind != "auto"],
    }
    return render(request, "adepts/domain.html", context)


@allow(Role.COORDINATOR)
def document(request: Request, pk: int) -> HttpResponse:
    workpad = get_object_or_404(Workpad, pk=pk)
    path = request.GET.get("path", "")
    found = workpads.read(workpad, "document", path=path)
    fields, body = fields_of(found["text"])
    inside = INSIDE_A_DOMAIN.match(path)
    context = {
        "workpad": workpad,
        "reading": found,
        "title": path,
        "fields": fields,
        "html": linked_html(workpad, posixpath.dirname(path), body),
        "slug": inside["slug"] if inside else "",
    }
    return render(request, "adepts/document.html", context)


@allow(Role.COORDINATOR)
def brief(request: Request, pk: int, slug: str) -> HttpResponse:
    workpad = get_object_or_404(Workpad, pk=pk)
    kind = request.GET.get("kind", "auto")
    found = workpads.read(workpad, "brief", slug=slug, kind=kind, journal="")
    context = {"workpad": workpad, "reading": found, "title": f"Brief: {kind}", "slug": slug}
    return render(request, "adepts/document.html", context)


@allow(Role.COORDINATOR)
def migration(request: Request, pk: int, slug: str) -> HttpResponse:
    """What a migration would do. Nothing is written."""
    workpad = get_object_or_404(Workpad, pk=pk)
    plan = workpads.write(request.caller, workpad, "migrate", slug=slug, apply=False)
    context = {"workpad": workpad, "slug": slug, "plan": plan}
    return render(request, "adepts/migration.html", context)


@allow(Role.OPERATOR, "POST")
def write(request: Request, pk: int) -> HttpResponse:
    workpad = get_object_or_404(Workpad, pk=pk)
    form = BY_OPERATION.get(request.POST.get("operation", ""))
    if not form:
        raise Problem("bad-request", f"Choose one of: {', '.join(BY_OPERATION)}.")
    return submit(request, form, workpad)
