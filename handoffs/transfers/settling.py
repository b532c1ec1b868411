"""Finding a transfer, ending it early, and trying a held one again."""

from django.db import transaction
from django.db.models import Q

from fleet.access import Caller, teams
from fleet.errors import Problem
from fleet.models import Agent, Role, Send
from handoffs.briefing import carrying
from handoffs.cycle import prompts, workflows
from handoffs.cycle import settling as handoffs
from handoffs.models import Snapshot, Transfer
from handoffs.models.transfers import Move, State, TransferQuerySet
from handoffs.transfers import beginning, bundles, new_takers


def visible_to(caller: Caller) -> TransferQuerySet:
    """Newest first. An agent sees those that it or its team has a part in."""
    rows = Transfer.objects.select_related("giver", "taker", "spool").order_by("-pk")
    if not caller.agent:
        return rows
    overseen = teams.with_team(caller.agent)
    return rows.filter(Q(giver__in=overseen) | Q(taker__in=overseen, handed_at__isnull=False))


def find(caller: Caller, pk: int) -> Transfer:
    transfer = visible_to(caller).filter(pk=pk).first()
    if not transfer:
        raise Problem("not-found", f"There is no transfer {pk}. See `fleet transfers list`.", 404)
    return transfer


def next_step(transfer: Transfer) -> str:
    """What the person beside a manual agent should do."""
    if transfer.handoff and transfer.handoff.is_live:
        return prompts.next_step(transfer.handoff)
    if transfer.taker.is_manual and transfer.state == State.DONE:
        return f"Tell {transfer.taker}: Run `fleet transfers briefing {transfer.pk}`, and go on."
    return ""


@transaction.atomic
def call_off(
    transfer: Transfer, reason: str, detail: str, by: str = "", move: Move = Move.CANCEL
) -> None:
    """The work stays with the giver, or goes back to it. Refused if the taker may have read of it."""
    transfer.lock()
    giver, taker, handoff = transfer.giver, transfer.taker, transfer.handoff
    if not transfer.is_live:
        raise Problem("transfer-over", f"Transfer {transfer.pk} is {transfer.state}.", 409)
    prompt = transfer.lock_send()
    if prompt and prompt.state == Send.State.DELIVERED:
        back = f"fleet transfer {taker} {giver or 'NAME'}"
        raise Problem("transfer-over", f"{taker} has its prompt. Use: {back}", 409)
    workflows.refuse_while_typed(prompt)

    transfer.withdraw_send(detail)
    bundles.discard(transfer)
    if handoff and handoff.is_live:
        handoffs.call_off(handoff, "transfer", detail, by)
    if transfer.handed_at:
        carrying.give_back(transfer)
        if transfer.spool and transfer.snapshot:
            transfer.snapshot.change({"state": Snapshot.State.CONSUMED}, state=Snapshot.State.KEPT)
    is_starting = transfer.moves.filter(move=Move.START).exists() and not transfer.halted
    if transfer.starts_taker and (move == Move.FAIL or not is_starting):
        new_takers.withdraw(taker)  # only now that it has none of the giver's tasks
    transfer.make(
        move,
        reason,
        detail,
        by,
        handed_at=None,
        carried={},
        briefing="",
        giver_told_at=None,
        task=None,
    )
    if transfer.giver_of_work and (handoff or transfer.stage == State.HANDED):
        said = f"Transfer {transfer.pk} to {taker} is off, so your work is still yours."
        transfer.giver_of_work.notes.create(author="fleet", text=said, for_prompt=True)
    transfer.nudge()


def cancel(caller: Caller, transfer: Transfer) -> None:
    may_settle(caller, transfer)
    workflows.cancel(caller, transfer, call_off)


def cancel_if_revoked(transfer: Transfer) -> bool:
    """A giver needs nobody's leave to give its own work."""
    if transfer.giver and transfer.giver.name == transfer.requested_by:
        return False
    return workflows.cancel_if_revoked(transfer, Role.OPERATOR, call_off)


def retry(caller: Caller, transfer: Transfer) -> None:
    may_settle(caller, transfer)
    workflows.retry(caller, transfer, try_again)


def try_again(transfer: Transfer, by: str) -> None:
    for handoff in filter(None, [transfer.handoff, transfer.wake]):
        if handoff.state == State.HELD:
            handoffs.try_again(handoff, by)
    send = None if transfer.send_was_dropped else transfer.send
    wake = transfer.wake if transfer.wake and transfer.wake.is_live else None
    transfer.make(Move.RETRY, by=by, send=send, wake=wake)


def may_settle(caller: Caller, transfer: Transfer) -> None:
    """A giver settles only a transfer that it began itself."""
    beginning.may_transfer(caller, transfer.giver, transfer.taker)
    if caller.agent and caller.agent == transfer.giver and transfer.requested_by != caller.name:
        detail = f"{transfer.requested_by} began {transfer}, so its giver cannot settle it."
        raise Problem("forbidden", detail, 403)


def nudge_for_retirement(agent: Agent) -> None:
    """The steps decide what that means at their stage."""
    for transfer in Transfer.objects.live().involving(agent).brief():
        if transfer.halted and (agent == transfer.taker or not transfer.handed_at):
            transfer.make(Move.GO_ON, detail=f"{agent} was retired.")
        transfer.nudge()
