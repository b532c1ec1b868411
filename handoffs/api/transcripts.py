from datetime import datetime
from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema
from pydantic import BaseModel, field_validator

from fleet import agents
from fleet.api.base import ANYONE, Listing, Name, Page, Paged, PathText, Request, page_of
from fleet.inputs import Input
from fleet.terminal.transcripts.entries import Edit, Kind, Task, Trouble
from handoffs.api.snapshots import PurgeIn
from handoffs.archive import purge
from handoffs.models import Entry
from handoffs.transcripts import importing, log, pauses

router = Router()


class EntryOut(Schema):
    id: int
    agent: str = Field(alias="agent.name")
    session: int = Field(alias="session_id")
    kind: Kind
    text: str
    at: datetime
    subagent: bool
    subagent_id: str
    by_person: bool = Field(description="A prompt in a person's own words")
    rewound: bool
    trouble: Trouble = Field(description="On a notice that tells why a turn ended")
    call_id: str = Field(description="The same on a tool call and its result")
    tool: str
    command: str
    edits: list[Edit] = Field(alias="file_edits")
    plan: list[Task] | None
    failed: bool
    started: str = Field(description="On a result, the `subagent_id` that its call started")

    @staticmethod
    def resolve_subagent(entry: Entry) -> bool:
        return bool(entry.subagent)

    @staticmethod
    def resolve_subagent_id(entry: Entry) -> str:
        return entry.subagent


class PurgedEntry(Schema):
    id: int
    state: Literal["purged", "kept"]
    copies: dict[str, int]  # how many other records were changed, by their kind
    effects: list[str]  # the same in words, with what is deleted and what stays
    detail: str


class ImportIn(BaseModel):
    parts: list[importing.Part]

    @field_validator("parts")
    @classmethod
    def storable(cls, parts: list[importing.Part]) -> list[importing.Part]:
        if not all(part.is_storable for part in parts):
            raise ValueError("holds a runtime, a name, a key or a figure that no reader gives")
        return parts


class KeepingIn(Input):
    on: bool
    agent: Name = Field("", description="The whole fleet, if it is left out")


class KeepingOut(Schema):
    on: bool = Field(description="An agent's transcripts are off while the fleet's are")
    agent: str


@router.get("/agents/{name}/transcript", auth=ANYONE, response=Page[EntryOut])
def show_transcript(
    request: Request, name: str, paging: Paged, after: int | None = None
) -> dict[str, Any]:
    """Oldest first. `after` is an entry's id, and is quicker than a late page."""
    agent = agents.find(name)
    entries = log.of_agent(request.caller, agent)
    if after:
        entries = log.after(entries, get_object_or_404(agent.entries, pk=after))
    return page_of(entries.prefetch_related("agent"), paging)


@router.get("/transcripts", auth=ANYONE, response=Page[EntryOut])
def search_transcripts(
    request: Request, paging: Paged, q: str = "", agent: str = ""
) -> dict[str, Any]:
    """Newest first."""
    caller = request.caller
    entries = log.of_agent(caller, agents.find(agent)) if agent else log.visible_to(caller)
    found = log.matching(entries, q) if q.strip() else entries.reverse()
    return page_of(found.prefetch_related("agent"), paging)


@router.get("/transcripts/agents", auth=ANYONE, response=Listing[str])
def list_agents(request: Request) -> dict[str, list[str]]:
    """The names of the agents that have transcripts, retired ones too."""
    return {"items": log.agents_visible_to(request.caller)}


@router.post("/transcripts/{int:id}/purge", response=PurgedEntry)
def purge_entry(request: Request, id: int, body: PurgeIn) -> PurgedEntry:
    """Erases one entry. It is never read in again."""
    entry = get_object_or_404(Entry, pk=id)
    purged = purge.purge(request.caller, entry, **body.model_dump())
    is_kept = body.only_secret or body.dry_run
    return PurgedEntry(id=id, state="kept" if is_kept else "purged", **purged._asdict())


@router.post("/transcripts/imports", response=Listing[importing.Outcome])
def import_transcripts(
    request: Request, body: ImportIn, agent: PathText = "", dry_run: bool = False
) -> dict[str, list[importing.Outcome]]:
    """What `fleet import` has read from a runtime's files. One outcome for each part."""
    return {"items": importing.take(body.parts, agent, dry_run)}


@router.get("/transcripts/keeping", auth=ANYONE, response=KeepingOut)
def show_keeping(request: Request, agent: str = "") -> KeepingOut:
    whose = agents.overseen_by(request.caller, agent) if agent else None
    return KeepingOut(on=pauses.is_on(whose), agent=agent)


@router.post("/transcripts/keeping", response=KeepingOut)
def set_keeping(request: Request, body: KeepingIn) -> KeepingOut:
    """What is said while transcripts are off is never kept. What was kept before stays."""
    whose = agents.find(body.agent) if body.agent else None
    pauses.turn(request.caller, whose, body.on)
    return KeepingOut(on=pauses.is_on(whose), agent=body.agent)
