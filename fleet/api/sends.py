from datetime import datetime
from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status

from fleet import agents, console, sends
from fleet.api.base import (
    OPERATORS_AND_LEADS,
    PEOPLE_AND_LEADS,
    Capture,
    Name,
    Page,
    Paged,
    Request,
    page_of,
)
from fleet.inputs import Input
from fleet.models import Send

router = Router()


class SendIn(Input):
    agent: Name
    text: str
    force: bool = False
    expires_in: int | None = Field(None, ge=1, le=7 * 86400)


class SendOut(Schema):
    id: int
    agent: str = Field(alias="agent.name")
    state: str
    reason: str | None
    typed: bool
    detail: str
    text: str
    author: str
    created_at: datetime
    screen: str = Field(alias="binding.screen")

    @staticmethod
    def resolve_reason(send: Send) -> str | None:
        if send.state == Send.State.QUEUED and send.binding.socket.trouble:
            return "no-worker"
        return send.reason or None

    @staticmethod
    def resolve_detail(send: Send) -> str:
        if send.is_open and send.binding.socket.trouble:
            return send.binding.socket.trouble
        return send.detail


class StepOut(Schema):
    created_at: datetime
    what: str
    detail: str
    by: str


class Receipt(SendOut):
    capture: Capture
    steps: list[StepOut]


class ActionIn(Input):
    screen: Name = ""


@router.post("/sends", auth=OPERATORS_AND_LEADS, response={202: SendOut})
def add_send(request: Request, body: SendIn) -> Status[Send]:
    agent = agents.find(body.agent)
    send = sends.submit(request.caller, agent, body.text, body.force, body.expires_in)
    return Status(202, send)


@router.get("/sends", auth=PEOPLE_AND_LEADS, response=Page[SendOut])
def list_sends(
    request: Request, paging: Paged, agent: str = "", stuck: bool = False
) -> dict[str, Any]:
    rows = sends.stuck() if stuck else sends.listing()
    if agent:
        rows = rows.filter(agent__name=agent)
    return page_of(request.caller.overseen(rows), paging)


@router.get("/sends/{int:id}", auth=PEOPLE_AND_LEADS, response=Receipt)
def show_send(request: Request, id: int) -> Send:
    return get_object_or_404(request.caller.overseen(sends.listing()), pk=id)


@router.post("/sends/{int:id}/{action}", response=SendOut)
def act_on_send(
    request: Request,
    id: int,
    action: Literal["release", "clear", "cancel", "confirm"],
    body: ActionIn | None = None,
) -> Send:
    """Release and clear need the `screen` that the operator saw."""
    send = get_object_or_404(sends.listing(), pk=id)
    screen = body.screen if body else ""
    return console.act(request.caller, send, action, screen)
