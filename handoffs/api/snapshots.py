from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal

import pydantic
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status

from fleet import agents
from fleet.api.base import ANYONE, Name, Page, Paged, PathText, Request, page_of
from fleet.errors import Problem
from fleet.inputs import Input
from handoffs.archive import importing, purge, search, snapshots
from handoffs.briefing import grounding
from handoffs.formats import checks, compose, structures
from handoffs.models import Draft, Finding, Snapshot

router = Router()
Form = Literal["standard", "extended"]
Action = Literal["compact", "clear", "restart", "sleep"]


class BySection(Input):
    """A snapshot as JSON: the text of each section, by its number."""

    format: Form = "standard"
    sections: dict[int, str]
    agent: Name = ""
    action: Action | Literal[""] = ""
    nonce: Annotated[str, Field(pattern=r"^[\w-]{0,100}$")] = ""


DOCUMENT_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "text/markdown": {"schema": {"type": "string"}},
            "application/json": {"schema": BySection.model_json_schema()},
        },
    }
}


class SnapshotOut(Schema):
    id: int
    agent: str | None = Field(None, alias="agent.name")
    author: str
    session_id: int | None
    saved_at: datetime
    repository: str
    action: str
    format: str
    state: str
    valid: bool
    big_picture: str
    size: int
    sha256: str
    snippet: str | None = None


class FindingOut(Schema):
    id: int
    kind: str
    subject: str
    claimed: str
    actual: str
    keep: str
    reason: str
    text: str

    @staticmethod
    def resolve_text(finding: Finding) -> str:
        return grounding.describe(finding)


class Filters(Schema):
    agent: str = ""
    q: str = ""
    repository: str = ""
    action: str = ""
    format: str = ""
    since: date | None = None
    until: date | None = None


class Reason(Input):
    reason: str = Field("", max_length=4000)


class Resolution(Reason):
    keep: Literal["repo", "agent", "drop"]


class ImportOptions(Schema):
    file_name: PathText = ""
    agent: PathText = ""
    role: Name = ""
    modified: float | None = Field(None, ge=0, le=2**32)
    dry_run: bool = False


def posted(request: Request, agent: str = "") -> tuple[bytes, BySection | None]:
    """JSON is a snapshot by section. Any other body is Markdown, whatever its type claims."""
    if request.content_type != "application/json":
        return request.body, None
    try:
        form = BySection.model_validate_json(request.body)
    except pydantic.ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        raise Problem(
            "invalid-request", f"Expected format and sections. {'; '.join(faults)}"
        ) from error
    name = agent or form.agent or (request.caller.agent.name if request.caller.agent else "")
    text = compose.compose(
        structures.form(form.format), form.sections, name, form.action, form.nonce
    )
    return text.encode(), form


def readable(request: Request, id: int) -> Snapshot:
    snapshot = get_object_or_404(snapshots.visible_to(request.caller), pk=id)
    if snapshot.state == Snapshot.State.PURGED:
        raise Problem("purged", f"An operator purged snapshot {id}.", 410)
    return snapshot


def download(content: bytes) -> HttpResponse:
    return HttpResponse(content, content_type="text/plain; charset=utf-8")


def findings_of(snapshot: Snapshot) -> list[dict[str, Any]]:
    return [FindingOut.from_orm(finding).model_dump() for finding in snapshot.findings.all()]


@router.post("/snapshots", auth=ANYONE, response={201: dict[str, Any]}, openapi_extra=DOCUMENT_BODY)
def post_snapshot(request: Request, agent: str = "") -> Status[dict[str, Any]]:
    """Archives only. Returns `id` and the fields of `fleet check`."""
    caller, (content, form) = request.caller, posted(request, agent)
    name = agent or (form.agent if form else "")
    owner = agents.acted_for(caller, name) if name or caller.agent else None
    return Status(201, snapshots.post(caller, owner, content, form.action if form else ""))


@router.get("/snapshots", auth=ANYONE, response=Page[SnapshotOut])
def list_snapshots(request: Request, filters: Query[Filters], paging: Paged) -> dict[str, Any]:
    page = page_of(snapshots.log(request.caller, **filters.model_dump()), paging)
    for snapshot in page["items"] if filters.q.strip() else ():
        snapshot.snippet = "**".join(search.snippet_parts(snapshot, filters.q))
    return page


@router.get("/snapshots/template", auth=ANYONE)
def show_template(
    request: Request, form: Form = "standard", action: Action | None = None
) -> HttpResponse:
    return download(compose.template(structures.form(form), action or "").encode())


@router.get("/snapshots/{int:id}", auth=ANYONE)
def show_snapshot(request: Request, id: int) -> dict[str, Any]:
    snapshot = readable(request, id)
    record = checks.report(snapshot.document) | SnapshotOut.from_orm(snapshot).model_dump()
    return record | {
        "fields": compose.fields_of(snapshot.document),
        "findings": findings_of(snapshot),
    }


@router.get("/snapshots/{int:id}/raw", auth=ANYONE)
def show_raw(request: Request, id: int) -> HttpResponse:
    return download(bytes(readable(request, id).raw))


@router.post("/snapshots/{int:id}/purge", response=SnapshotOut)
def purge_snapshot(request: Request, id: int, body: Reason) -> Snapshot:
    purge.purge(request.caller, snapshot := readable(request, id), body.reason)
    return snapshot


@router.get("/drafts/{int:id}/raw", auth=ANYONE)
def show_refused(request: Request, id: int) -> HttpResponse:
    drafts = request.caller.agent.drafts.all() if request.caller.agent else Draft.objects.all()
    return download(bytes(get_object_or_404(drafts.exclude(refused=None), pk=id).refused or b""))


@router.post("/findings/{int:id}", auth=ANYONE, response=FindingOut)
def resolve_finding(request: Request, id: int, body: Resolution) -> Finding:
    finding = get_object_or_404(Finding, pk=id)
    grounding.resolve(request.caller, finding, body.keep, body.reason)
    return finding


@router.post("/imports")
def import_file(request: Request, options: Query[ImportOptions]) -> dict[str, bool]:
    """The body is one file of another tool's archive."""
    modified = datetime.fromtimestamp(options.modified, UTC) if options.modified else None
    names = (options.file_name, options.agent, options.role)
    return {"new": importing.take(request.caller, request.body, *names, modified, options.dry_run)}
