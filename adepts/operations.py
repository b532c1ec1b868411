from typing import Annotated, Any

from django.conf import settings
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from adepts import schemas, workpads
from adepts.models import Workpad
from adepts.workpad.operations import Json
from fleet.access import Caller
from fleet.web.api import ANYONE, OPERATORS, PEOPLE, Name, Page
from fleet.web.declaring import Folder, Host, InQuery, operation, tool


class WorkpadOut(Schema):
    id: int
    host: str
    path: str
    checkout: str
    repository: str


def read(caller: Caller, id: int, what: str, **arguments: Any) -> Json:
    workpad = get_object_or_404(workpads.visible_to(caller), pk=id)
    in_other_worktrees = workpad.uses.exclude(checkout__in=("", workpad.checkout))
    if caller.agent and in_other_worktrees.filter(agent=caller.agent).exists():
        arguments["agent_id"] = caller.agent.pk
    return workpads.read(workpad, what, **arguments)


def write(caller: Caller, id: int, what: str, **arguments: Any) -> Json:
    return workpads.write(caller, get_object_or_404(Workpad, pk=id), what, **arguments)


@operation("GET /workpads", ANYONE, Page[WorkpadOut])
def list_workpads(caller: Caller) -> QuerySet[Workpad]:
    return workpads.visible_to(caller)


@operation("POST /workpads", OPERATORS, WorkpadOut, 201)
def register_workpad(
    caller: Caller,
    path: Folder,
    checkout: Annotated[Folder, "Its repository, if it lies outside"] = "",
    host: Host = "",
) -> Workpad:
    return workpads.register(caller, host or settings.FLEET_HOST, path, checkout)


@tool("roster", "The adept domains of your repository, one line each.", says="{text}", without="id")
@operation("GET /workpads/{id}/roster", ANYONE, schemas.RosterOut)
def show_roster(caller: Caller, id: int, recent: Annotated[int, Field(ge=0)] = 0) -> Json:
    if recent:
        return read(caller, id, "roster", recent=recent)
    return read(caller, id, "roster")


@tool("who_knows", renamed={"path": "paths"}, without="id")
@operation("GET /workpads/{id}/who", ANYONE, schemas.WhoKnowsOut)
def who_knows(caller: Caller, id: int, path: list[str]) -> Json:
    """The adept domain that covers each path, given from the top of the repository."""
    return read(caller, id, "who", paths=path[: workpads.MOST_PATHS])


@operation("GET /workpads/{id}/coverage", ANYONE, schemas.CoverageOut)
def show_coverage(caller: Caller, id: int) -> Json:
    return read(caller, id, "coverage")


@operation("GET /workpads/{id}/lint", ANYONE, schemas.LintOut)
def lint_workpad(caller: Caller, id: int) -> Json:
    return read(caller, id, "lint")


@operation("GET /workpads/{id}/document", ANYONE, schemas.DocumentOut)
def show_document(caller: Caller, id: int, path: str) -> Json:
    return read(caller, id, "document", path=path)


@operation("GET /workpads/{id}/domains/{slug}", ANYONE, schemas.DomainOut)
def show_domain(caller: Caller, id: int, slug: str) -> Json:
    """With its reading list, handoff and drift."""
    return read(caller, id, "domain", slug=slug)


@operation("GET /workpads/{id}/domains/{slug}/brief", ANYONE, schemas.BriefOut)
def show_brief(caller: Caller, id: int, slug: str, kind: str = "auto", journal: str = "") -> Json:
    return read(caller, id, "brief", slug=slug, kind=kind, journal=journal)


@operation("POST /workpads/{id}/remove", OPERATORS, WorkpadOut)
def remove_workpad(caller: Caller, id: int) -> Workpad:
    """Take it off the list. Its files stay."""
    workpad = get_object_or_404(Workpad, pk=id)
    workpads.remove(caller, workpad)
    return workpad


@operation("POST /workpads/{id}/init", PEOPLE, schemas.InitOut)
def init_workpad(caller: Caller, id: int, force: InQuery[bool] = False) -> Json:
    """With `force`, generated files that were edited are replaced too."""
    return write(caller, id, "init", force=force)


@operation("POST /workpads/{id}/domains", PEOPLE, schemas.FoundedOut)
def found_domain(
    caller: Caller,
    id: int,
    slug: Name,
    summary: str,
    title: str = "",
    covers: list[str] = [],
    related: list[str] = [],
) -> Json:
    return write(
        caller, id, "found", slug=slug, summary=summary, title=title, covers=covers, related=related
    )


@operation("POST /workpads/{id}/domains/{slug}/journal", PEOPLE, schemas.WrittenOut)
def add_journal_entry(caller: Caller, id: int, slug: str, topic: str, text: str) -> Json:
    return write(caller, id, "journal", slug=slug, topic=topic, text=text)


@operation("POST /workpads/{id}/domains/{slug}/handoff", PEOPLE, schemas.ReplacedHandoffOut)
def replace_handoff(
    caller: Caller,
    id: int,
    slug: str,
    text: str,
    version: Annotated[str, "Of the handoff that you read"],
    verified: Annotated[bool, "You checked the documents against the code"] = False,
) -> Json:
    return write(caller, id, "handoff", slug=slug, text=text, version=version, verified=verified)


@operation("POST /workpads/{id}/domains/{slug}/migrate", PEOPLE, schemas.MigrationOut)
def migrate_domain(
    caller: Caller,
    id: int,
    slug: str,
    apply: bool = False,
    version: Annotated[Name, "Of a preview: do just that, or nothing"] = "",
) -> Json:
    return write(caller, id, "migrate", slug=slug, apply=apply, version=version)
