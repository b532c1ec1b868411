import posixpath
import re
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from adepts import workpads
from adepts.models import Workpad
from adepts.workpad import briefs
from adepts.workpad.domains import fields_of
from fleet.api.base import Request
from fleet.errors import Problem
from fleet.markup.render import render as render_markdown
from fleet.models import Role
from fleet.views.base import allow, back, paged

ORDERS = {"name": ("slug", False), "active": ("last_active", True), "sessions": ("sessions", True)}


def file_url(workpad: Workpad, folder: str, name: str) -> str | None:
    path = posixpath.normpath(posixpath.join(folder, name))
    if path.startswith(("..", "/")):
        return None
    if domain := re.fullmatch(r"adepts/([^/_][^/]*)(?:/CLAUDE\.md|/(journal))?", path):
        return reverse("domain", args=[workpad.pk, domain[1]]) + "#journal" * bool(domain[2])
    return f"{reverse('workpad-document', args=[workpad.pk])}?path={quote(path)}"


def linked_html(workpad: Workpad, folder: str, text: str) -> SafeString:
    """Markdown in which relative links, and documents named in backticks, lead somewhere."""

    def link(address: str) -> str | None:
        relative = not re.match(r"[\w+.-]+:|#|//", address)
        return file_url(workpad, folder, unquote(urlsplit(address).path)) if relative else address

    def link_name(code: re.Match[str]) -> str:
        url = file_url(workpad, "" if code[1].startswith("journals/") else folder, code[1])
        return f'<a href="{url}">{code[0]}</a>' if url else code[0]

    named = r"(?<![\"e]>)<code>((?:\.\./[\w-]+/|journals?/)?[\w.-]+\.md)</code>(?!</a>)"
    return mark_safe(re.sub(named, link_name, render_markdown(text, link)))


@allow(Role.COORDINATOR)
def workpad_list(request: Request) -> HttpResponse:
    page = paged(request, workpads.visible_to(request.caller))
    return render(request, "adepts/workpads.html", {"page": page})


@allow(Role.COORDINATOR)
def roster(request: Request, pk: int) -> HttpResponse:
    workpad = get_object_or_404(Workpad, pk=pk)
    reading, words = workpads.read(workpad, "roster"), request.GET.get("q", "").strip().lower()
    for each in reading["items"]:
        each["state"] = (
            "broken" if each["broken"] else "unmigrated" if each["unmigrated"] else each["status"]
        )
    found = [
        each
        for each in reading["items"]
        if request.GET.get("status", "") in ("", each["state"])
        and words in " ".join([each["slug"], each["summary"], *each["covers"]]).lower()
    ]
    field, backwards = ORDERS.get(request.GET.get("sort", ""), ORDERS["name"])
    found.sort(key=lambda each: each[field], reverse=backwards)
    context = {"workpad": workpad, "reading": reading, "domains": found, "orders": ORDERS}
    context["statuses"] = ["active", "split", "merged", "unmigrated", "broken"]
    return render(request, "adepts/roster.html", context)


@allow(Role.COORDINATOR)
def health(request: Request, pk: int) -> HttpResponse:
    workpad, paths = get_object_or_404(Workpad, pk=pk), request.GET.get("paths", "").split()
    context: dict[str, Any] = {"workpad": workpad, "reading": workpads.read(workpad, "coverage")}
    context["lint"] = workpads.read(workpad, "lint")["items"]
    context["who"] = workpads.read(workpad, "who", paths=paths[:200])["items"] if paths else []
    return render(request, "adepts/health.html", context)


@allow(Role.COORDINATOR)
def domain(request: Request, pk: int, slug: str) -> HttpResponse:
    workpad, folder = get_object_or_404(Workpad, pk=pk), f"adepts/{slug}"
    found = workpads.read(workpad, "domain", slug=slug)
    for entry in found["reading"]:
        entry["url"] = file_url(workpad, folder, entry["path"])
    fields, handoff = fields_of(found["handoff"]["text"])
    context = {
        "workpad": workpad,
        "reading": found,
        "domain": found,
        "scope": linked_html(workpad, folder, found["scope"]),
        "handoff": linked_html(workpad, folder, handoff),
        "handoff_fields": fields,
        "documents": [(name, file_url(workpad, folder, name)) for name in found["documents"]],
        "journal": [(name, file_url(workpad, folder, name)) for name in found["journal"]],
        "kinds": briefs.KINDS,
        "unsaved": request.session.pop("unsaved", ""),
    }
    return render(request, "adepts/domain.html", context)


@allow(Role.COORDINATOR)
def document(request: Request, pk: int) -> HttpResponse:
    workpad, path = get_object_or_404(Workpad, pk=pk), request.GET.get("path", "")
    found = workpads.read(workpad, "document", path=path)
    fields, body = fields_of(found["text"])
    slug = re.match(r"adepts/([^/_][^/]*)/", path)
    context = {"workpad": workpad, "reading": found, "title": path, "fields": fields}
    context |= {
        "html": linked_html(workpad, posixpath.dirname(path), body),
        "slug": slug and slug[1],
    }
    return render(request, "adepts/document.html", context)


@allow(Role.COORDINATOR)
def brief(request: Request, pk: int, slug: str) -> HttpResponse:
    workpad, kind = get_object_or_404(Workpad, pk=pk), request.GET.get("kind", "auto")
    found = workpads.read(workpad, "brief", slug=slug, kind=kind, journal="")
    context = {"workpad": workpad, "reading": found, "title": f"Brief: {kind}", "slug": slug}
    return render(request, "adepts/document.html", context)


@allow(Role.OPERATOR, "POST")
def write(request: Request, pk: int) -> HttpResponse:
    workpad, operation = get_object_or_404(Workpad, pk=pk), request.POST.get("operation", "")
    fields = {
        "init": (),
        "found": ("slug", "title", "summary", "covers", "related"),
        "journal": ("slug", "topic", "text"),
        "handoff": ("slug", "text", "version"),
        "migrate": ("slug", "apply"),
    }
    if operation not in fields:
        raise Problem("bad-request", f"Choose one of: {', '.join(fields)}.")
    arguments: dict[str, Any] = {name: request.POST.get(name, "") for name in fields[operation]}
    arguments |= {
        name: arguments[name].split() for name in ("covers", "related") if name in arguments
    }
    try:
        result = workpads.write(request.caller, workpad, operation, **arguments)
    except Problem:
        request.session["unsaved"] = arguments.get("text", "")
        raise
    if operation == "migrate" and not result["applied"]:
        context = {"workpad": workpad, "slug": arguments["slug"], "plan": result}
        return render(request, "adepts/migration.html", context)
    if operation == "migrate":
        return redirect("domain", pk, arguments["slug"])
    return back(request, "The workpad is updated.")
