from datetime import datetime
from typing import Annotated, Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status

from fleet import agents
from fleet.api.base import (
    LEADS,
    OPERATORS_AND_LEADS,
    PEOPLE_AND_LEADS,
    Listing,
    Name,
    Page,
    Paged,
    Request,
    page_of,
)
from fleet.inputs import Input
from handoffs.leading import asks, progress
from handoffs.models import Ask

router = Router(auth=PEOPLE_AND_LEADS)
A_YEAR = 365 * 86400


class AskIn(Input):
    agent: Name
    text: str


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


class ReceiptIn(Input):
    waited: float = Field(0, ge=0, le=A_YEAR, description="Seconds since the caller began to wait")


class ProgressOut(Schema):
    name: str
    state: str
    standing: progress.Standing
    reason: str | None
    detail: str


def record(request: Request, ask: Ask) -> dict[str, Any]:
    obstacle = progress.in_the_way_of(ask) if ask.is_open else None
    reason, detail = obstacle or (ask.reason, ask.detail)
    return {
        **AskSummary.from_orm(ask).model_dump(),
        "answer": ask.answer if ask.state == Ask.State.ANSWERED else None,
        "reason": reason or None,
        "detail": detail,
        "wants_receipt": ask.is_owed and request.caller.is_lead,
    }


@router.post("/asks", auth=OPERATORS_AND_LEADS, response={202: AskOut})
def add_ask(request: Request, body: AskIn) -> Status[dict[str, Any]]:
    """Sends a prompt, and keeps the answer of its turn. It does not wait: poll the ask."""
    ask = asks.ask(request.caller, agents.find(body.agent), body.text)
    return Status(202, record(request, ask))


@router.get("/asks", response=Page[AskSummary])
def list_asks(request: Request, paging: Paged, agent: str = "") -> dict[str, Any]:
    """Newest first, without their answers. A lead gets those that it made."""
    rows = asks.visible_to(request.caller).defer("answer")
    if agent:
        rows = rows.filter(agent=agents.overseen_by(request.caller, agent))
    return page_of(rows, paging)


@router.get("/asks/{int:id}", response=AskOut)
def show_ask(request: Request, id: int) -> dict[str, Any]:
    return record(request, get_object_or_404(asks.visible_to(request.caller), pk=id))


@router.post("/asks/{int:id}/receipt", auth=LEADS, response=AskSummary)
def receive_answer(request: Request, id: int, body: ReceiptIn) -> Ask:
    """The lead has the outcome, and need not be told of it."""
    ask = get_object_or_404(asks.visible_to(request.caller), pk=id)
    asks.receive(request.caller.as_agent(), ask, body.waited)
    return ask


@router.get("/progress", response=Listing[ProgressOut])
def show_progress(request: Request, agent: Annotated[list[str], Query()]) -> dict[str, Any]:
    """Whether each of these agents is working, is idle or needs attention. `fleet wait` polls it."""
    named = [agents.overseen_by(request.caller, name) for name in dict.fromkeys(agent)]
    return {"items": [each._asdict() for each in progress.of_each(named)]}
