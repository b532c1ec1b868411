from typing import Annotated, Any

from django.conf import settings
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status

from adepts import schemas, workpads
from adepts.models import Workpad
from fleet.api.base import ANYONE, PEOPLE, Name, Page, Paged, PathText, Request, page_of
from fleet.inputs import Input

router = Router()
Json = dict[str, Any]
MOST_PATHS = 200


class WorkpadIn(Input):
    path: str = Field(max_length=1000)
    checkout: str = Field("", max_length=1000, description="Its repository, if it lies outside")
    host: PathText = ""


class WorkpadOut(Schema):
    id: int
    host: str
    path: str
    checkout: str
    repository: str


class DomainIn(Input):
    slug: Name
    summary: str
    title: str = ""
    covers: list[str] = []
    related: list[str] = []


class JournalIn(Input):
    topic: str
    text: str


class DomainHandoffIn(Input):
    text: str
    version: str = Field(description="Of the handoff that you read")
    verified: bool = Field(False, description="You checked the documents against the code")


class MigrateIn(Input):
    apply: bool = False
    version: str = Field("", max_length=64, description="Of a preview: do just that, or nothing")


def read(request: Request, id: int, operation: str, **arguments: Any) -> Json:
    workpad = get_object_or_404(workpads.visible_to(request.caller), pk=id)
    return workpads.read(workpad, operation, **arguments)


def write(request: Request, id: int, operation: str, **arguments: Any) -> Json:
    workpad = get_object_or_404(Workpad, pk=id)
    return workpads.write(request.caller, workpad, operation, **arguments)


@router.get("/workpads", auth=ANYONE, response=Page[WorkpadOut])
def list_workpads(request: Request, paging: Paged) -> Json:
    return page_of(workpads.visible_to(request.caller), paging)


@router.post("/workpads", response={201: WorkpadOut})
def register_workpad(request: Request, body: WorkpadIn) -> Status[Workpad]:
    host = body.host or settings.FLEET_HOST
    return Status(201, workpads.register(request.caller, host, body.path, body.checkout))


@router.get("/workpads/{int:id}/roster", auth=ANYONE, response=schemas.RosterOut)
def show_roster(request: Request, id: int, recent: Annotated[int, Query(ge=0)] = 0) -> Json:
    if recent:
        return read(request, id, "roster", recent=recent)
    return read(request, id, "roster")


@router.get("/workpads/{int:id}/who", auth=ANYONE, response=schemas.WhoKnowsOut)
def who_knows(request: Request, id: int, path: Query[list[str]]) -> Json:
    return read(request, id, "who", paths=path[:MOST_PATHS])


@router.get("/workpads/{int:id}/coverage", auth=ANYONE, response=schemas.CoverageOut)
def show_coverage(request: Request, id: int) -> Json:
    return read(request, id, "coverage")


@router.get("/workpads/{int:id}/lint", auth=ANYONE, response=schemas.LintOut)
def lint_workpad(request: Request, id: int) -> Json:
    return read(request, id, "lint")


@router.get("/workpads/{int:id}/document", auth=ANYONE, response=schemas.DocumentOut)
def show_document(request: Request, id: int, path: str) -> Json:
    return read(request, id, "document", path=path)


@router.get("/workpads/{int:id}/domains/{slug}", auth=ANYONE, response=schemas.DomainOut)
def show_domain(request: Request, id: int, slug: str) -> Json:
    """With its reading list, handoff and drift."""
    return read(request, id, "domain", slug=slug)


@router.get("/workpads/{int:id}/domains/{slug}/brief", auth=ANYONE, response=schemas.BriefOut)
def show_brief(request: Request, id: int, slug: str, kind: str = "auto", journal: str = "") -> Json:
    return read(request, id, "brief", slug=slug, kind=kind, journal=journal)


@router.post("/workpads/{int:id}/remove", response=WorkpadOut)
def remove_workpad(request: Request, id: int) -> Workpad:
    """Take it off the list. Its files stay."""
    workpad = get_object_or_404(Workpad, pk=id)
    workpads.remove(request.caller, workpad)
    return workpad


@router.post("/workpads/{int:id}/init", auth=PEOPLE, response=schemas.InitOut)
def init_workpad(request: Request, id: int, force: bool = False) -> Json:
    """With `force`, generated files that were edited are replaced too."""
    return write(request, id, "init", force=force)


@router.post("/workpads/{int:id}/domains", auth=PEOPLE, response=schemas.FoundedOut)
def found_domain(request: Request, id: int, body: DomainIn) -> Json:
    return write(request, id, "found", **body.model_dump())


@router.post("/workpads/{int:id}/domains/{slug}/journal", auth=PEOPLE, response=schemas.WrittenOut)
def add_journal_entry(request: Request, id: int, slug: str, body: JournalIn) -> Json:
    return write(request, id, "journal", slug=slug, **body.model_dump())


@router.post(
    "/workpads/{int:id}/domains/{slug}/handoff", auth=PEOPLE, response=schemas.ReplacedHandoffOut
)
def replace_handoff(request: Request, id: int, slug: str, body: DomainHandoffIn) -> Json:
    return write(request, id, "handoff", slug=slug, **body.model_dump())


@router.post(
    "/workpads/{int:id}/domains/{slug}/migrate", auth=PEOPLE, response=schemas.MigrationOut
)
def migrate_domain(request: Request, id: int, slug: str, body: MigrateIn) -> Json:
    return write(request, id, "migrate", slug=slug, **body.model_dump())
