from datetime import datetime
from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from fleet import agents
from fleet.access import Caller
from fleet.web.api import LEADS, OPERATORS_AND_LEADS, PEOPLE_AND_LEADS, Listing, Page
from fleet.web.declaring import AgentName, Text, command, operation, tool
from handoffs import status
from handoffs.models import Ask
from handoffs.teams import asks, progress

A_YEAR = 365 * 86400


class AskSummary(Schema):
    id: int
    agent: str = Field(alias="agent.name")
    author: str = Field(alias="send.author")
    send: int = Field(alias="send_id")
    text: str
    state: Literal["open", "answered", "failed"]
    created_at: datetime
    ended_at: datetime | None
    received_at: datetime | None = Field(description="When its lead had the outcome")


class AskOut(AskSummary, populate_by_name=True):
    answer: str | None
    reason: str | None = Field(description="Why it failed, or what holds it up while it is open")
    detail: str
    wants_receipt: bool = Field(description="Without one, the caller is also told when it is idle")


class ProgressOut(Schema):
    name: str
    status: str = Field(description=status.EXPLAINED)
    state: str = Field(description="Its pane's alone")
    standing: progress.Standing
    reason: str | None
    detail: str


def record(caller: Caller, ask: Ask) -> dict[str, Any]:
    obstacle = progress.in_the_way_of(ask) if ask.is_open else None
    reason, detail = obstacle or (ask.reason, ask.detail)
    return {
        **AskSummary.from_orm(ask).model_dump(),
        "answer": ask.answer if ask.state == Ask.State.ANSWERED else None,
        "reason": reason or None,
        "detail": detail,
        "wants_receipt": ask.is_owed and caller.is_lead,
    }


@command("ask AGENT TEXT")
@tool("ask")
@operation("POST /asks", OPERATORS_AND_LEADS, AskOut, 202)
def add_ask(caller: Caller, agent: AgentName, text: Text) -> dict[str, Any]:
    """Sends a prompt, and keeps the answer of its turn. It does not wait: poll the ask."""
    return record(caller, asks.ask(caller, agents.find(agent), text))


@command(
    "asks list",
    columns="id agent author state created_at text:60",
    empty="No asks. Try `fleet ask NAME TEXT`.",
    limit=50,
)
@tool(
    "list_asks", "As a lead: what you have asked, the newest first, without the answers.", limit=20
)
@operation("GET /asks", PEOPLE_AND_LEADS, Page[AskSummary])
def list_asks(caller: Caller, agent: Annotated[AgentName, "Who was asked"] = "") -> QuerySet[Ask]:
    """List the latest asks, without their answers. A lead gets those that it made."""
    rows = asks.visible_to(caller).defer("answer")
    return rows.filter(agent=agents.overseen_by(caller, agent)) if agent else rows


@command("asks show ID")
@tool("read_answer")
@operation("GET /asks/{id}", PEOPLE_AND_LEADS, AskOut)
def show_ask(caller: Caller, id: int) -> dict[str, Any]:
    return record(caller, get_object_or_404(asks.visible_to(caller), pk=id))


@operation("POST /asks/{id}/receipt", LEADS, AskSummary)
def receive_answer(
    caller: Caller,
    id: int,
    waited: Annotated[float, Field(ge=0, le=A_YEAR), "Seconds since the caller began to wait"] = 0,
) -> Ask:
    """The lead has the outcome, and need not be told of it."""
    ask = get_object_or_404(asks.visible_to(caller), pk=id)
    asks.receive(caller.as_agent(), ask, waited)
    return ask


@command("wait AGENT...", columns="name status standing reason detail")
@tool("wait", renamed={"agent": "agents"})
@operation("GET /progress", PEOPLE_AND_LEADS, Listing[ProgressOut])
def show_progress(caller: Caller, agent: list[AgentName]) -> list[dict[str, Any]]:
    """Whether each of these agents is working, is idle or needs attention."""
    named = [agents.overseen_by(caller, name) for name in dict.fromkeys(agent)]
    return [each._asdict() for each in progress.of_each(named)]
