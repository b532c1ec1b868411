from datetime import datetime
from typing import Any

from ninja import Field, Router, Schema

from fleet import agents
from fleet.api.base import ANYONE, Name, Page, Paged, Request, page_of
from fleet.inputs import Input
from fleet.terminal.transcripts.entries import Edit, Kind, Task, Trouble
from handoffs.models import Entry
from handoffs.transcripts import log, pauses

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


class KeepingIn(Input):
    on: bool
    agent: Name = Field("", description="The whole fleet, if it is left out")


class KeepingOut(Schema):
    on: bool = Field(description="An agent's transcripts are off while the fleet's are")
    agent: str


@router.get("/agents/{name}/transcript", auth=ANYONE, response=Page[EntryOut])
def show_transcript(request: Request, name: str, paging: Paged) -> dict[str, Any]:
    """Oldest first."""
    entries = log.of_agent(request.caller, agents.find(name))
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


@router.get("/transcripts/keeping", auth=ANYONE, response=KeepingOut)
def show_keeping(request: Request, agent: str = "") -> KeepingOut:
    whose = agents.acted_for(request.caller, agent) if agent else None
    return KeepingOut(on=pauses.is_on(whose), agent=agent)


@router.post("/transcripts/keeping", response=KeepingOut)
def set_keeping(request: Request, body: KeepingIn) -> KeepingOut:
    """What is said while transcripts are off is never kept. What was kept before stays."""
    whose = agents.find(body.agent) if body.agent else None
    pauses.turn(request.caller, whose, body.on)
    return KeepingOut(on=pauses.is_on(whose), agent=body.agent)
