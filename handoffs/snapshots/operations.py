from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import pydantic
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from fleet import agents
from fleet.access import Caller
from fleet.errors import Problem
from fleet.inputs import Input
from fleet.web.api import ANYONE, OPERATORS, Name, Page, Paging, PathText, Request, page_of
from fleet.web.declaring import InQuery, Whose, command, operation, tool
from fleet.web.openapi import MARKDOWN_BODY, TEXT, TEXT_RESPONSE
from handoffs import purge, snapshots
from handoffs.actions import ActionName
from handoffs.formats import checks, compose, structures
from handoffs.models import Draft, Finding, Snapshot
from handoffs.snapshots import grounding, importing, search

Form = Literal["standard", "extended"]
Action = ActionName
Reason = Annotated[str, Field(max_length=4000), "Why; it is kept"]
Secret = Annotated[str, Field(max_length=16_000), "If given, only this goes elsewhere"]
OnlySecret = Annotated[bool, "Cut out the secret, and keep the rest of this one too"]
DryRun = Annotated[bool, "Say what would change, and change nothing"]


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


class PurgedSnapshot(SnapshotOut):
    copies: dict[str, int]  # how many other records were changed, by their kind
    effects: list[str]  # the same in words, with what is deleted and what stays
    detail: str


class ImportOut(Schema):
    new: bool


def posted(request: Request, agent: str = "") -> tuple[bytes, BySection | None]:
    """JSON is a snapshot by section. Any other body is Markdown, whatever its type claims."""
    if request.content_type != "application/json":
        return request.body, None
    try:
        form = BySection.model_validate_json(request.body)
    except pydantic.ValidationError as error:
        faults = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()]
        detail = f"Expected format and sections. {'; '.join(faults[:5])}"
        raise Problem("invalid-request", detail) from error
    name = agent or form.agent
    if not name and request.caller.agent:
        name = request.caller.agent.name
    structure = structures.form(form.format)
    text = compose.compose(structure, form.sections, name, form.action, form.nonce)
    return text.encode(), form


def readable(request: Request, id: int) -> Snapshot:
    snapshot = get_object_or_404(snapshots.visible_to(request.caller), pk=id)
    snapshots.check_not_purged(snapshot)
    return snapshot


def download(content: bytes) -> HttpResponse:
    return HttpResponse(content, content_type="text/plain; charset=utf-8")


def check_markdown(request: HttpRequest) -> snapshots.Checked | None:
    return None if request.content_type == "application/json" else snapshots.check(request.body)


@command("snapshot post", "Archive a document, with no handoff.")
@operation(
    "POST /snapshots",
    ANYONE,
    PostedSnapshot,
    201,
    openapi=DOCUMENT_BODY,
    atomic=True,
    before=check_markdown,
)
def post_snapshot(request: Request, agent: InQuery[Whose] = "") -> dict[str, Any]:
    """Archives only. Returns `id` and the fields of `fleet check`."""
    caller = request.caller
    content, form = posted(request, agent)
    action = ""
    if form:
        agent = agent or form.agent
        action = form.action
    owner = agents.acted_for(caller, agent) if agent or caller.agent else None
    return snapshots.post(caller, owner, content, action, vars(request).get("prepared"))


@tool(
    "search_archive QUERY",
    "Search past snapshots and lessons. Put a phrase in double quotes.",
    limit=20,
    renamed={"q": "query"},
    without="repository action format since until",
)
@operation("GET /snapshots", ANYONE, Page[SnapshotOut])
def list_snapshots(caller: Caller, paging: Paging, filters: snapshots.Filters) -> dict[str, Any]:
    page = page_of(snapshots.log(caller, filters), paging)
    if filters.q.strip():
        for snapshot in page["items"]:
            snapshot.snippet = "**".join(search.snippet_parts(snapshot, filters.q))
    return page


@operation("GET /snapshots/template", ANYONE, None, openapi=TEXT_RESPONSE)
def show_template(form: Form = "standard", action: Action | None = None) -> HttpResponse:
    return download(compose.template(structures.form(form), action or "").encode())


@command("snapshot show ID")
@tool("read_snapshot")
@operation("GET /snapshots/{id}", ANYONE, SnapshotDetail)
def show_snapshot(request: Request, id: int) -> dict[str, Any]:
    """One archived snapshot, by section."""
    snapshot = readable(request, id)
    return {
        **checks.report(snapshot.document),
        **SnapshotOut.from_orm(snapshot).model_dump(),
        "fields": compose.fields_of(snapshot.document),
        "findings": snapshot.findings.all(),
    }


@operation("GET /snapshots/{id}/raw", ANYONE, None, openapi=TEXT_RESPONSE)
def show_raw(request: Request, id: int) -> HttpResponse:
    return download(bytes(readable(request, id).raw))


@command("snapshot purge ID --reason", without="secret")
@operation("POST /snapshots/{id}/purge", OPERATORS, PurgedSnapshot)
def purge_snapshot(
    caller: Caller,
    id: int,
    reason: Reason = "",
    secret: Secret = "",
    only_secret: OnlySecret = False,
    dry_run: DryRun = False,
) -> dict[str, Any]:
    """Erase a snapshot that holds a secret, with its copies, or cut only the secret out."""
    snapshot = get_object_or_404(snapshots.visible_to(caller), pk=id)
    purged = purge.purge(caller, snapshot, reason, secret, only_secret, dry_run)
    snapshot.refresh_from_db()
    return SnapshotOut.from_orm(snapshot).model_dump(by_alias=True) | purged._asdict()


@operation("GET /drafts/{id}/raw", ANYONE, None, openapi=TEXT_RESPONSE)
def show_refused(caller: Caller, id: int) -> HttpResponse:
    drafts = caller.agent.drafts if caller.agent else Draft.objects
    return download(bytes(get_object_or_404(drafts.exclude(refused=None), pk=id).refused or b""))


@command(
    "handoff keep FINDING --reason",
    "Keep what the snapshot says, although the repository disagrees.",
    fields="text",
    renamed={"id": "finding"},
    fixed={"keep": "agent"},
)
@operation("POST /findings/{id}", ANYONE, FindingOut)
def resolve_finding(
    caller: Caller, id: int, keep: Literal["repo", "agent", "drop"], reason: Reason = ""
) -> Finding:
    finding = get_object_or_404(Finding, pk=id)
    grounding.resolve(caller, finding, keep, reason)
    return finding


@operation("POST /imports", OPERATORS, ImportOut, openapi=MARKDOWN_BODY)
def import_file(
    request: Request,
    file_name: InQuery[PathText] = "",
    agent: InQuery[PathText] = "",
    role: InQuery[Name] = "",
    modified: InQuery[Annotated[float | None, Field(ge=0, le=2**32)]] = None,
    dry_run: InQuery[DryRun] = False,
) -> ImportOut:
    """The body is one file of another tool's archive."""
    saved = datetime.fromtimestamp(modified, UTC) if modified else None
    is_new = importing.take(request.caller, request.body, file_name, agent, role, saved, dry_run)
    return ImportOut(new=is_new)
