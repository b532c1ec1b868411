from datetime import datetime
from typing import Annotated

from django.db.models import QuerySet
from ninja import Field, Schema

from fleet import agents
from fleet.access import Caller
from fleet.web.api import ANYONE, Page
from fleet.web.declaring import Whose, Words, command, operation, tool
from handoffs.briefing import recall, rescue_search
from handoffs.briefing.recall import Recollection
from handoffs.models import Rescue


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


@operation("GET /rescues", ANYONE, Page[RescueOut])
def list_rescues(caller: Caller, agent: str = "") -> QuerySet[Rescue]:
    """Newest first."""
    return rescue_search.log(caller, agent)


@command(
    "recall [WORDS...]",
    "Search your own earlier sessions. With no words, list what people asked.",
    says="{text}",
    renamed={"q": "words"},
)
@tool(
    "recall",
    "Search what was said and done in your own earlier sessions. Every word must match.\n\n"
    "With no words, it lists what people asked. With an entry's id, it returns that entry whole.",
    says="{text}",
    renamed={"q": "words"},
    without="agent",
)
@operation("GET /recall", ANYONE, RecollectionOut)
def recall_earlier_sessions(
    caller: Caller,
    q: Words = "",
    entry: Annotated[int, Field(ge=0, le=10**15), "The id of an entry to read whole"] = 0,
    page: Annotated[int, Field(ge=1, le=10**6)] = 1,
    agent: Whose = "",
) -> Recollection:
    """Search one agent's earlier sessions. With no `q`, what people asked; with `entry`, that one."""
    whose = agents.overseen_by(caller, agent)
    return recall.read_entry(whose, entry) if entry else recall.look_up(whose, q, page)
