from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal

import pydantic
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status

from fleet import agents
from fleet.api.base import ANYONE, Name, Page, Paged, PathText, Request, page_of
from fleet.api.openapi import MARKDOWN_BODY, TEXT, TEXT_RESPONSE
from fleet.errors import Problem
from fleet.inputs import Input
from handoffs.actions import ActionName
from handoffs.archive import importing, purge, search, snapshots
from handoffs.briefing import grounding
from handoffs.formats import checks, compose, structures
from handoffs.models import Finding, Snapshot

router = Router()
Form = Literal["standard", "extended"]
Action = ActionName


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
            "text/markdown": TEXT,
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


class SnapshotRemark(Schema):
    cause: str = Field(description="One of the error codes")
    section: int | None
    line: int | None
    message: str


class CheckReport(Schema):
    """What `fleet check` prints."""

    format: str
    valid: bool
    cause: str | None
    sections: list[int]
    big_picture: str | None
    resume_steps: int | None
    frontmatter: dict[str, str | list[str]]
    missing: list[int]
    na_sections: list[int]
    nonce: str | None
    branch: str | None
    tip: str | None
    directive_tags: list[str | None]
    causes: list[SnapshotRemark]
    warnings: list[SnapshotRemark]


class PostedSnapshot(CheckReport):
    id: int


class SnapshotDetail(SnapshotOut, CheckReport, populate_by_name=True):
    big_picture: str
    fields: dict[int, str] = Field(description="The text of each section, by its number")
    findings: list[FindingOut]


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


class PurgeIn(Reason):
    secret: str = Field("", max_length=16_000, description="If given, only this goes elsewhere.")
    only_secret: bool = Field(False, description="Cut out the secret, and keep the rest of it.")
    dry_run: bool = Field(False, description="Say what would change, and change nothing.")


class PurgedSnapshot(SnapshotOut):
    copies: dict[str, int]  # how many other records were changed, by their kind
    effects: list[str]  # the same in words, with what is deleted and what stays
    detail: str


class Resolution(Reason):
    keep: Literal["repo", "agent", "drop"]


class ImportOptions(Schema):
    file_name: PathText = ""
    agent: PathText = ""
    role: Name = ""
    modified: float | None = Field(None, ge=0, le=2**32)
    dry_run: bool = False


class ImportOut(Schema):
    new: bool


def posted(request: Request, agent: str = "") -> tuple[bytes, BySection | None]:
    """JSON is a snapshot by section. Any other body is Markdown, whatever its type claims."""
    if request.content_type != "application/json":
        return request.body, None
    form = by_section(request.body)
    name = agent or form.agent
    if not name and request.caller.agent:
        name = request.caller.agent.name
    structure = structures.form(form.format)
    text = compose.compose(structure, form.sections, name, form.action, form.nonce)
    return text.encode(), form


def by_section(body: bytes) -> BySection:
    try:
        return BySection.model_validate_json(body)
    except pydantic.ValidationError as error:
        faults = []
        for fault in error.errors()[:5]:
            field = ".".join(map(str, fault["loc"]))
            faults.append(f"{field}: {fault['msg']}")
        detail = f"Expected format and sections. {'; '.join(faults)}"
        raise Problem("invalid-request", detail) from error


def readable(request: Request, id: int) -> Snapshot:
    snapshot = get_object_or_404(snapshots.visible_to(request.caller), pk=id)
    snapshots.check_not_purged(snapshot)
    return snapshot


def download(content: bytes) -> HttpResponse:
    return HttpResponse(content, content_type="text/plain; charset=utf-8")


@router.post("/snapshots", auth=ANYONE, response={201: PostedSnapshot}, openapi_extra=DOCUMENT_BODY)
def post_snapshot(request: Request, agent: str = "") -> Status[dict[str, Any]]:
    """Archives only. Returns `id` and the fields of `fleet check`."""
    caller = request.caller
    content, form = posted(request, agent)
    action = ""
    if form:
        agent = agent or form.agent
        action = form.action
    owner = agents.acted_for(caller, agent) if agent or caller.agent else None
    checked = vars(request).get("prepared")
    return Status(201, snapshots.post(caller, owner, content, action, checked))


@router.get("/snapshots", auth=ANYONE, response=Page[SnapshotOut])
def list_snapshots(request: Request, filters: Query[Filters], paging: Paged) -> dict[str, Any]:
    page = page_of(snapshots.log(request.caller, **filters.model_dump()), paging)
    if filters.q.strip():
        for snapshot in page["items"]:
            snapshot.snippet = "**".join(search.snippet_parts(snapshot, filters.q))
    return page


@router.get("/snapshots/template", auth=ANYONE, openapi_extra=TEXT_RESPONSE)
def show_template(
    request: Request, form: Form = "standard", action: Action | None = None
) -> HttpResponse:
    template = compose.template(structures.form(form), action or "")
    return download(template.encode())


@router.get("/snapshots/{int:id}", auth=ANYONE, response=SnapshotDetail)
def show_snapshot(request: Request, id: int) -> dict[str, Any]:
    snapshot = readable(request, id)
    return {
        **checks.report(snapshot.document),
        **SnapshotOut.from_orm(snapshot).model_dump(),
        "fields": compose.fields_of(snapshot.document),
        "findings": snapshot.findings.all(),
    }


@router.get("/snapshots/{int:id}/raw", auth=ANYONE, openapi_extra=TEXT_RESPONSE)
def show_raw(request: Request, id: int) -> HttpResponse:
    return download(bytes(readable(request, id).raw))


@router.post("/snapshots/{int:id}/purge", response=PurgedSnapshot)
def purge_snapshot(request: Request, id: int, body: PurgeIn) -> dict[str, Any]:
    """Erases it, and takes its copies out of other records. With `secret`, it can be repeated."""
    snapshot = get_object_or_404(snapshots.visible_to(request.caller), pk=id)
    purged = purge.purge(request.caller, snapshot, **body.model_dump())
    snapshot.refresh_from_db()
    return SnapshotOut.from_orm(snapshot).model_dump(by_alias=True) | purged._asdict()


@router.get("/drafts/{int:id}/raw", auth=ANYONE, openapi_extra=TEXT_RESPONSE)
def show_refused(request: Request, id: int) -> HttpResponse:
    draft = get_object_or_404(snapshots.refused_drafts(request.caller), pk=id)
    return download(bytes(draft.refused or b""))


@router.post("/findings/{int:id}", auth=ANYONE, response=FindingOut)
def resolve_finding(request: Request, id: int, body: Resolution) -> Finding:
    finding = get_object_or_404(Finding, pk=id)
    grounding.resolve(request.caller, finding, body.keep, body.reason)
    return finding


@router.post("/imports", response=ImportOut, openapi_extra=MARKDOWN_BODY)
def import_file(request: Request, options: Query[ImportOptions]) -> dict[str, bool]:
    """The body is one file of another tool's archive."""
    modified = datetime.fromtimestamp(options.modified, UTC) if options.modified else None
    is_new = importing.take(
        request.caller,
        request.body,
        options.file_name,
        options.agent,
        options.role,
        modified,
        options.dry_run,
    )
    return {"new": is_new}
