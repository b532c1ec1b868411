from datetime import datetime
from typing import Annotated, Any

from ninja import Field, Query, Router, Schema

from fleet import agents
from fleet.api.base import ANYONE, Page, Paged, Request, page_of
from handoffs.archive import rescues
from handoffs.briefing import recall
from handoffs.briefing.recall import Recollection

router = Router()


class RescueOut(Schema):
    id: int
    agent: str = Field(alias="agent.name")
    session: int = Field(alias="session_id", description="The one that ended with no snapshot")
    successor: int = Field(alias="successor_id")
    ending: str = Field(description="compacted, cleared, or replaced by a new process")
    ended_at: datetime = Field(alias="successor.created_at")
    derived: bool = Field(True, description="A rescue is never a snapshot")
    headline: str
    text: str


class RecalledOut(Schema):
    id: int
    session: int
    kind: str
    at: datetime
    source: str = Field(description="Whose words they are")
    text: str
    whole: bool


class RecollectionOut(Schema):
    items: list[RecalledOut]
    next_page: int | None
    text: str = Field(description="The same, for an agent to read")


@router.get("/rescues", auth=ANYONE, response=Page[RescueOut])
def list_rescues(request: Request, paging: Paged, agent: str = "") -> dict[str, Any]:
    """Newest first."""
    return page_of(rescues.log(request.caller, agent), paging)


@router.get("/recall", auth=ANYONE, response=RecollectionOut)
def recall_earlier_sessions(
    request: Request,
    q: str = "",
    agent: str = "",
    page: Annotated[int, Query(ge=1, le=10**6)] = 1,
    entry: Annotated[int, Query(ge=0, le=10**15)] = 0,
) -> Recollection:
    """Search one agent's earlier sessions. With no `q`, what people asked; with `entry`, that one."""
    whose = agents.overseen_by(request.caller, agent)
    if entry:
        return recall.read_entry(whose, entry)
    return recall.look_up(whose, q, page)
