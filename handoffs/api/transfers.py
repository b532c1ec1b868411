from datetime import datetime
from typing import Any

from ninja import Field, Router, Schema, Status

from fleet import agents
from fleet.api.base import ANYONE, Allow, Name, Page, Paged, Request, page_of
from fleet.inputs import Input
from fleet.models import Role
from handoffs.api.cycle import MoveOut
from handoffs.cycle import hooks
from handoffs.models import Handoff, Transfer
from handoffs.transfers import beginning, holdings, settling

router = Router(auth=ANYONE)
OPERATORS_AND_AGENTS = Allow(Role.OPERATOR, Role.AGENT)


class SpoolSending(Input):
    taker: Name
    note: str = Field("", description="For the taker, under the sender's name")
    anyway: bool = Field(False, description="Although the taker is in another repository")


class TransferIn(SpoolSending):
    giver: Name = Field("", description="An agent's own work by default")
    rescue: bool = Field(False, description="Do not ask the giver for a snapshot")


class TransferOut(Schema):
    id: int
    state: str
    giver: str | None = Field(None, alias="giver.name")
    taker: str = Field(alias="taker.name")
    holder: str | None = Field(None, alias="holder.name", description="Who has the work by it")
    spool: str | None = Field(None, alias="spool.name")
    requested_by: str
    automatic: bool = Field(description="A usage limit began it")
    reason: str
    detail: str
    dismissed: bool
    why_rescued: str = Field(description="Why the giver wrote no snapshot for it")
    snapshot: int | None = Field(alias="snapshot_id")
    handoff: int | None = Field(alias="handoff_id", description="That asks for the snapshot")
    send: int | None = Field(alias="send_id", description="Of the taker's prompt")
    created_at: datetime
    handed_at: datetime | None
    next: str = Field(description="What the person beside a manual agent should do")

    @staticmethod
    def resolve_next(transfer: Transfer) -> str:
        return settling.next_step(transfer)


class BegunTransfer(TransferOut):
    instructions: str = Field(description="For a giver that began it: how to write its snapshot")

    @staticmethod
    def resolve_instructions(transfer: Transfer) -> str:
        handoff = transfer.handoff
        is_asked_here = handoff and handoff.state == Handoff.State.REQUESTED and not handoff.send_id
        return hooks.instructions(handoff) if handoff and is_asked_here else ""


class WholeTransfer(TransferOut):
    note: str
    prompt: str = Field("", alias="send.text")
    briefing: str = Field(description="Exactly what the taker was given")
    trail: list[int] = Field(description="Every transfer of the same work, oldest first")
    moves: list[MoveOut]

    @staticmethod
    def resolve_trail(transfer: Transfer) -> list[int]:
        return [each.pk for each in holdings.trail(transfer)]


@router.post("/transfers", auth=OPERATORS_AND_AGENTS, response={201: BegunTransfer})
def begin_transfer(request: Request, body: TransferIn) -> Status[Transfer]:
    """An agent gives its own work, and a lead that of its team to another of its team."""
    caller = request.caller
    giver = agents.find(body.giver) if body.giver else caller.as_agent()
    taker = agents.find(body.taker)
    return Status(201, beginning.request(caller, giver, taker, body.note, body.anyway, body.rescue))


@router.post("/spools/{id}/send", auth=OPERATORS_AND_AGENTS, response={201: TransferOut})
def send_spool(request: Request, id: str, body: SpoolSending) -> Status[Transfer]:
    """The taker gets it as a transfer, which uses it up."""
    taker = agents.find(body.taker)
    return Status(201, beginning.send_spool(request.caller, id, taker, body.note, body.anyway))


@router.get("/transfers", response=Page[TransferOut])
def list_transfers(request: Request, paging: Paged, agent: str = "") -> dict[str, Any]:
    """Newest first."""
    transfers = settling.visible_to(request.caller).brief()
    if agent:
        transfers = transfers.involving(agents.find(agent))
    return page_of(transfers, paging)


@router.get("/transfers/{int:id}", response=WholeTransfer)
def show_transfer(request: Request, id: int) -> Transfer:
    return settling.find(request.caller, id)


@router.post("/transfers/{int:id}/retry", auth=OPERATORS_AND_AGENTS, response=TransferOut)
def retry_transfer(request: Request, id: int) -> Transfer:
    transfer = settling.find(request.caller, id)
    settling.retry(request.caller, transfer)
    return transfer


@router.post("/transfers/{int:id}/cancel", auth=OPERATORS_AND_AGENTS, response=TransferOut)
def cancel_transfer(request: Request, id: int) -> Transfer:
    """The work stays with the giver. A failed transfer is dismissed."""
    transfer = settling.find(request.caller, id)
    settling.cancel(request.caller, transfer)
    return transfer
