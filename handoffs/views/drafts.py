"""Writing a snapshot in the browser. The draft is saved with every preview."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.http import HttpResponseClientRedirect

from fleet import agents, clock
from fleet.api.base import Request
from fleet.errors import Problem
from fleet.models import Agent, Role
from fleet.views.base import allow, paged, whole_number
from handoffs.api.snapshots import download, readable
from handoffs.archive import snapshots
from handoffs.formats import checks, compose, skills, structures
from handoffs.models import Draft
from handoffs.views.archive import rendered


def identity(agent: Agent, author: str) -> dict[int, str]:
    facts = {"Agent": agent.name, "Role": agent.role, "Runtime": agent.runtime}
    facts |= {
        "Worktree": agent.worktree,
        "Repository": agent.repository,
        "Coordinator": agent.coordinator,
    }
    return {
        1: f"- Author: {author}\n- Date: {clock.now():%Y-%m-%d}",
        2: "\n".join(f"- {name}: {value}" for name, value in facts.items() if value),
    }


@allow(Role.COORDINATOR, "GET", "POST")
def drafts(request: Request) -> HttpResponse:
    if request.method == "GET":
        rows = Draft.objects.select_related("agent").defer("fields").order_by("-saved_at")
        names = (
            Agent.objects.filter(retired_at=None).order_by("name").values_list("name", flat=True)
        )
        context = {"page": paged(request, rows), "agents": names, "actions": skills.ACTIONS}
        return render(request, "handoffs/drafts.html", context)
    field, author = request.POST.get, request.caller.name
    if source := whole_number(field("snapshot", "")):
        snapshot = readable(request, source)
        agent, form, action = snapshot.agent, structures.form(snapshot.format), snapshot.action
        fields = compose.fields_of(snapshot.document)
    else:
        agent, form = agents.find(field("agent", "")), structures.form(field("form", ""))
        action = field("action", "") if field("action") in skills.ACTIONS else ""
        fields = identity(agent, author) if form.sign else {}
    return redirect(
        Draft.objects.create(
            agent=agent, author=author, form=form.name, action=action, fields=fields
        )
    )


def filled_fields(draft: Draft) -> dict[int, str]:
    """A ticked N/A turns the section's text into the reason."""
    fields = {}
    for section in structures.form(draft.form).sections:
        text = draft.fields.get(str(section.number), "")
        marked = draft.fields.get(f"na{section.number}")
        fields[section.number] = f"N/A: {text}".strip(": ") if marked else text
    return {number: text for number, text in fields.items() if text.strip()}


def markdown_of(draft: Draft) -> bytes:
    fields = filled_fields(draft)
    name = draft.agent.name if draft.agent else ""
    return compose.compose(structures.form(draft.form), fields, name, draft.action).encode()


def preview(draft: Draft) -> dict[str, Any]:
    try:
        document = snapshots.read(markdown_of(draft))
    except Problem as problem:
        return {"draft": draft, "report": {"causes": [{"message": problem.detail}]}}
    report, form = checks.report(document), structures.form(draft.form)
    # A form has no lines and no headings to add, so its empty fields are listed in one go.
    filled = filled_fields(draft)
    empty = [
        (s.number, form.label(s.number))
        for s in form.sections
        if not (s.omit or filled.get(s.number))
    ]
    report |= {"valid": report["valid"] and not empty, "empty": empty}
    report["causes"] = [each for each in report["causes"] if filled.get(each["section"])]
    report["warnings"] = [
        w for w in report["warnings"] if not empty or w["cause"] != "optional-omitted"
    ]
    return {"draft": draft, "report": report, "blocks": rendered(document, draft.action)}


@allow(Role.COORDINATOR, "GET", "POST")
def draft_page(request: Request, pk: int) -> HttpResponse:
    draft = get_object_or_404(Draft, pk=pk)
    form, intent = structures.form(draft.form), request.POST.get("intent")
    if intent == "discard":
        draft.delete()
        return redirect("drafts")
    if "refused" in request.GET:
        return download(bytes(draft.refused or b""))
    if request.method == "POST":
        names = [f"{prefix}{section.number}" for section in form.sections for prefix in ("", "na")]
        fields = {name: request.POST.get(name, "").replace("\r\n", "\n") for name in names}
        draft.change(fields=fields, saved_at=clock.now())
    context, live = preview(draft), bool(request.headers.get("HX-Request"))
    if intent == "archive" and context["report"].get("valid"):
        posted = snapshots.post(request.caller, draft.agent, markdown_of(draft), draft.action)
        draft.delete()
        url = readable(request, posted["id"]).get_absolute_url()
        return HttpResponseClientRedirect(url) if live else redirect(url)
    context["refused"] = intent == "archive"
    if live:
        return render(request, "handoffs/parts/preview.html", context)
    context["sections"] = [
        {
            "number": section.number,
            "title": f"{form.label(section.number)} {form.title(section, draft.action)}",
            "guidance": form.guidance(section, draft.action),
            "text": draft.fields.get(str(section.number), ""),
            "na": draft.fields.get(f"na{section.number}"),
            "needed": section.number in (form.big_picture, form.resume_plan),
        }
        for section in form.in_writing_order()
    ]
    return render(request, "handoffs/draft.html", context)
