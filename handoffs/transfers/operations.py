from datetime import datetime
from typing import Annotated

from django.db.models import QuerySet
from ninja import Field, Schema

from fleet import agents
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Role
from fleet.web.api import ANYONE, Allow, Name, Page
from fleet.web.declaring import AgentName, command, operation, tool
from handoffs import holdings
from handoffs.cycle import snapshot_request
from handoffs.cycle.operations import MoveOut
from handoffs.models import Handoff, Transfer
from handoffs.transfers import beginning, bundles, settling

SUMMARY = "id state giver spool taker holder reason detail next"
Note = Annotated[str, "For the taker, under your name"]
Anyway = Annotated[bool, "Although the taker is in another repository"]

OPERATORS_AND_AGENTS = Allow(Role.OPERATOR, Role.AGENT)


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
    task: int | None = Field(alias="task_id", description="That it has handed over")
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
        return snapshot_request.text(handoff) if handoff and is_asked_here else ""


class WholeTransfer(TransferOut):
    note: str
    prompt: str = Field("", alias="send.text")
    briefing: str = Field(description="Exactly what the taker was given")
    trail: list[int] = Field(description="Every transfer of the same work, oldest first")
    moves: list[MoveOut]

    @staticmethod
    def resolve_trail(transfer: Transfer) -> list[int]:
        return [each.pk for each in holdings.trail(transfer)]


class FetchedOut(Schema):
    id: int
    detail: str = Field(description="What came, and on which branch")


@command("transfer [GIVER] [TAKER]", "Hand one agent's work to another.", fields=SUMMARY)
@tool("transfer TAKER", without="rescue to_runtime")
@operation("POST /transfers", OPERATORS_AND_AGENTS, BegunTransfer, 201)
def begin_transfer(
    caller: Caller,
    taker: AgentName = "",
    giver: Annotated[AgentName, "An agent's own work by default"] = "",
    to_runtime: Annotated[Name, "In place of a taker: a new agent in the same worktree"] = "",
    note: Note = "",
    anyway: Anyway = False,
    rescue: Annotated[bool, "Do not ask the giver for a snapshot"] = False,
) -> Transfer:
    """An agent gives its own work, and a lead that of its team to another of its team."""
    if bool(taker) == bool(to_runtime):
        raise Problem("invalid-request", "Name a taker, or the runtime of a new one, but not both.")
    source = agents.find(giver) if giver else caller.as_agent()
    if to_runtime:
        return beginning.request_of_runtime(caller, source, to_runtime, note, rescue)
    return beginning.request(caller, source, agents.find(taker), note, anyway, rescue)


@command("spool send ID TAKER", fields=SUMMARY)
@tool(
    "send_spool",
    "Hand a spool that you wrote to the agent `taker`. This uses it up.",
    without="anyway",
)
@operation("POST /spools/{id}/send", OPERATORS_AND_AGENTS, TransferOut, 201)
def send_spool(
    caller: Caller, id: str, taker: AgentName, note: Note = "", anyway: Anyway = False
) -> Transfer:
    """Hand a spool to an agent as a transfer, which uses it up."""
    return beginning.send_spool(caller, id, agents.find(taker), note, anyway)


@command(
    "transfers list",
    columns="id giver taker state holder reason",
    empty="No transfers. Try `fleet transfer FROM TO`.",
    limit=50,
)
@operation("GET /transfers", ANYONE, Page[TransferOut])
def list_transfers(
    caller: Caller, agent: Annotated[AgentName, "From or to it"] = ""
) -> QuerySet[Transfer]:
    """List the latest transfers."""
    transfers = settling.visible_to(caller).brief()
    return transfers.involving(agents.find(agent)) if agent else transfers


@command("transfers show ID", fields=SUMMARY)
@command("transfers briefing ID", "Print what the taker was given.")
@operation("GET /transfers/{id}", ANYONE, WholeTransfer)
def show_transfer(caller: Caller, id: int) -> Transfer:
    """Show a transfer's state, and every move that it has made."""
    return settling.find(caller, id)


@command("transfers fetch ID", says="{detail}")
@tool("fetch_transfer", says="{detail}")
@operation("POST /transfers/{id}/fetch", OPERATORS_AND_AGENTS, FetchedOut)
def fetch_transfer(caller: Caller, id: int) -> FetchedOut:
    """As the taker: bring the giver's commits and uncommitted files into your own worktree."""
    return FetchedOut(id=id, detail=bundles.fetch(caller, id))


@command("transfers retry ID", fields=SUMMARY)
@operation("POST /transfers/{id}/retry", OPERATORS_AND_AGENTS, TransferOut)
def retry_transfer(caller: Caller, id: int) -> Transfer:
    """Try a held transfer's step again."""
    transfer = settling.find(caller, id)
    settling.retry(caller, transfer)
    return transfer


@command("transfers cancel ID", fields=SUMMARY)
@operation("POST /transfers/{id}/cancel", OPERATORS_AND_AGENTS, TransferOut)
def cancel_transfer(caller: Caller, id: int) -> Transfer:
    """Leave the work with its giver, or dismiss a transfer that has failed."""
    transfer = settling.find(caller, id)
    settling.cancel(caller, transfer)
    return transfer
