from datetime import datetime
from typing import Any

from ninja import Field, Router, Schema, Status

from fleet.api.base import ANYONE, Name, Page, Paged, PathText, Request, page_of
from fleet.inputs import Input
from handoffs.archive.snapshots import author_of
from handoffs.memory import spools
from handoffs.models import Spool

router = Router(auth=ANYONE)


class Where(Input):
    """An agent's own worktree is used, whatever it sends here."""

    agent: Name = ""
    worktree: str = Field("", max_length=1000)
    host: PathText = ""


class SpoolIn(Where):
    draft: str
    resolve: list[str] = Field([], description="`default`, `1=repo`, `2=agent:REASON` and so on")
    compacted: bool = False


class ResumeIn(Where):
    keep: bool = False
    anyway: bool = Field(False, description="Resume it although it is another repository's")


class SpoolOut(Schema):
    id: str = Field(alias="name")
    title: str = Field(alias="snapshot.big_picture")
    repo: str = Field(alias="snapshot.repository")
    captured: datetime = Field(alias="snapshot.saved_at")
    snapshot: int = Field(alias="snapshot_id")
    state: str


class ResumedSpool(Schema):
    id: str
    state: str
    drift: list[str]
    warnings: list[str]
    position: str
    text: str


@router.post("/spools", response={201: SpoolOut})
def create_spool(request: Request, body: SpoolIn) -> Status[Spool]:
    """409 `checkpoint` lists what must be resolved first."""
    place = spools.place_of(request.caller, body.agent, body.worktree, body.host)
    author = author_of(request.caller)
    spool = spools.create(author, place, body.draft.encode(), body.resolve, body.compacted)
    return Status(201, spool)


@router.get("/spools", response=Page[SpoolOut])
def list_spools(request: Request, paging: Paged, all: bool = False) -> dict[str, Any]:
    return page_of(spools.listing(request.caller, all), paging)


@router.post("/spools/{id}/resume", response=ResumedSpool)
def resume_spool(request: Request, id: str, body: ResumeIn) -> dict[str, Any]:
    place = spools.place_of(request.caller, body.agent, body.worktree, body.host)
    return spools.resume(request.caller, place, id, body.keep, body.anyway)
