from datetime import datetime
from typing import Annotated, Literal

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from fleet import agents, sends
from fleet.access import Caller
from fleet.agents.operations import Screen
from fleet.models import Send
from fleet.sends import console
from fleet.web.api import OPERATORS, OPERATORS_AND_LEADS, PEOPLE_AND_LEADS, Capture, Page
from fleet.web.declaring import AgentName, OnlyOf, Text, command, operation, tool

SUMMARY = "id state reason typed detail"
Expiry = Annotated[
    int | None,
    Field(ge=1, le=7 * 86400),
    "Seconds after which to give up on an agent that stays busy",
]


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


@command("send AGENT TEXT", fields=SUMMARY)
@tool(
    "send",
    "As a lead: queue a prompt for one of your agents, and want no answer.",
    without="force expires_in",
)
@operation("POST /sends", OPERATORS_AND_LEADS, SendOut, 202, atomic=True, urgent=True)
def add_send(
    caller: Caller,
    agent: AgentName,
    text: Text,
    force: Annotated[bool, "Allow a slash command or a ! command"] = False,
    expires_in: Expiry = None,
) -> Send:
    """Type a prompt into an agent's pane, when that is safe."""
    target = agents.find(agent)
    if target.binding and target.socket and target.binding.socket_id == target.socket.pk:
        target.binding.socket = target.socket  # which the reply reads
    return sends.submit(caller, target, text, force, expires_in)


@command(
    "sends list",
    columns="id agent state reason typed created_at text:50",
    empty="No send needs you.",
    limit=50,
    without="stuck",
)
@operation("GET /sends", PEOPLE_AND_LEADS, Page[SendOut])
def list_sends(caller: Caller, agent: OnlyOf = "", stuck: bool = False) -> QuerySet[Send]:
    """The latest sends, or those that are `stuck`."""
    rows = sends.stuck() if stuck else sends.listing()
    return caller.overseen(rows.filter(agent__name=agent) if agent else rows)


@command("sends show ID", fields=f"agent author created_at text {SUMMARY}")
@operation("GET /sends/{id}", PEOPLE_AND_LEADS, Receipt)
def show_send(caller: Caller, id: int) -> Send:
    return get_object_or_404(caller.overseen(sends.listing()), pk=id)


@command(
    "sends release ID --screen",
    "Press Enter, if the composer holds exactly our text.",
    fields=SUMMARY,
    fixed={"action": "release"},
)
@command(
    "sends clear ID --screen",
    "Delete our text from the composer, and cancel the send.",
    fields=SUMMARY,
    fixed={"action": "clear"},
)
@command(
    "sends cancel ID",
    "Cancel a send, and press nothing.",
    fields=SUMMARY,
    fixed={"action": "cancel", "screen": ""},
)
@command(
    "sends confirm ID",
    "Mark a typed send as delivered, because you saw it arrive.",
    fields=SUMMARY,
    fixed={"action": "confirm", "screen": ""},
)
@operation("POST /sends/{id}/{action}", OPERATORS, SendOut)
def act_on_send(
    caller: Caller,
    id: int,
    action: Literal["release", "clear", "cancel", "confirm"],
    screen: Screen = "",
) -> Send:
    """Release and clear need the `screen` that the operator saw."""
    return console.act(caller, get_object_or_404(sends.listing(), pk=id), action, screen)
