"""Ending transfers, and what people and the clock do about one that waits."""

from collections.abc import Iterator

from django.db import transaction
from django.db.models import Q

from fleet import clock, teams
from fleet.access import Caller
from fleet.attention import stops
from fleet.errors import Problem
from fleet.models import Agent, Cause, Episode, Send
from fleet.recovery import prompts as recovery_prompts
from handoffs.cycle import prompts
from handoffs.cycle import settling as handoffs
from handoffs.models import Snapshot, Transfer
from handoffs.models.transfers import TransferQuerySet
from handoffs.transfers import beginning, carrying
from handoffs.transfers.carrying import Carried
from handoffs.transfers.moves import STAGES, Move, State

WAITING_FOR = {
    State.REQUESTED: "{giver} has not stopped, or has written no snapshot.",
    State.PACKED: "{taker} has not been free to take it.",
    State.HANDED: "The prompt for {taker} has not been delivered.",
}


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
def finish(transfer: Transfer, move: Move = Move.FINISH) -> bool:
    transfer.lock()
    if not transfer.handed_at or not transfer.make(move):
        return False
    transfer.change(taker_session=Agent.objects.get(pk=transfer.taker_id).session)
    if transfer.giver and not transfer.spool:
        stand_down(transfer, transfer.giver)
    beginning.nudge_both(transfer)
    return True


def stand_down(transfer: Transfer, giver: Agent) -> None:
    """Nothing that waited to make the giver go on is typed."""
    why = f"Its work went to {transfer.taker}, by {transfer}."
    stop = stops.standing(giver)
    if stop and stop.since < transfer.changed_at and not transfer.giver_told_at:
        stops.end(stop, why)
    went_along = Q(pk__in=Carried.by(transfer).sends)
    resumes = Q(text__in=recovery_prompts.ALL)
    waiting = giver.sends.filter(state__in=Send.OPEN, step=Send.Step.WAITING)
    for send in waiting.filter(went_along | resumes):
        send.move(Send.State.CANCELLED, "transferred", why)


@transaction.atomic
def end(transfer: Transfer, move: Move, reason: str, detail: str, by: str = "") -> None:
    """The work stays with the giver, or goes back to it. Refused if the taker may have read of it."""
    transfer.lock()
    if not transfer.is_live:
        raise Problem("transfer-over", f"Transfer {transfer.pk} is {transfer.state}.", 409)
    withdraw_prompt(transfer, detail)
    if transfer.handoff and transfer.handoff.is_live:
        handoffs.call_off(transfer.handoff, "transfer", detail, by)
    if transfer.handed_at:
        take_back(transfer)
    transfer.make(
        move, reason, detail, by, handed_at=None, carried={}, briefing="", giver_told_at=None
    )
    if transfer.giver and (transfer.handoff or transfer.stage == State.HANDED):
        tell_that_it_stays(transfer, transfer.giver)
    beginning.nudge_both(transfer)


def withdraw_prompt(transfer: Transfer, why: str) -> None:
    if not transfer.send_id:
        return
    send = Send.objects.select_for_update().get(pk=transfer.send_id)
    if send.state == Send.State.DELIVERED:
        back = f"fleet transfer {transfer.taker} {transfer.giver or 'NAME'}"
        raise Problem("transfer-over", f"{transfer.taker} has its prompt. Use: {back}", 409)
    refuse_while_typed(send)
    send.move(Send.State.CANCELLED, "transfer", why)


def refuse_while_typed(send: Send) -> None:
    if send.is_open and send.typed:
        raise Problem("send-stuck", f"Settle send {send.pk} first: its text was typed.", 409)


def take_back(transfer: Transfer) -> None:
    carrying.give_back(transfer)
    if transfer.spool and transfer.snapshot:
        transfer.snapshot.change({"state": Snapshot.State.CONSUMED}, state=Snapshot.State.KEPT)


def tell_that_it_stays(transfer: Transfer, giver: Agent) -> None:
    if not transfer.spool:
        said = f"Transfer {transfer.pk} to {transfer.taker} is off, so your work is still yours."
        giver.notes.create(author="fleet", text=said, for_prompt=True)


def cancel(caller: Caller, transfer: Transfer) -> None:
    """Cancelling a failed transfer dismisses it: it needs nobody any more, and stays failed."""
    may_settle(caller, transfer)
    with transaction.atomic():
        if not transfer.dismissed and transfer.make(Move.DISMISS, by=caller.name, dismissed=True):
            caller.audit("dismiss transfer", transfer.source, str(transfer))
            return
        end(transfer, Move.CANCEL, "cancelled", f"{caller.name} cancelled it.", caller.name)
        caller.audit("cancel transfer", transfer.source, str(transfer))


@transaction.atomic
def retry(caller: Caller, transfer: Transfer) -> None:
    may_settle(caller, transfer)
    transfer.lock()
    if transfer.state != State.HELD:
        raise Problem("not-held", f"Transfer {transfer.pk} is {transfer.state}, not held.", 409)
    send = transfer.send
    if send:
        refuse_while_typed(send)
    if send and handoffs.was_dropped(send):
        send = None
    for handoff in filter(None, [transfer.handoff, transfer.wake]):
        if handoff.state == State.HELD:
            handoffs.try_again(handoff, caller.name)
    wake = transfer.wake if transfer.wake and transfer.wake.is_live else None
    transfer.make(Move.RETRY, by=caller.name, send=send, wake=wake)
    caller.audit("retry transfer", transfer.source, str(transfer))
    beginning.nudge_both(transfer)


def may_settle(caller: Caller, transfer: Transfer) -> None:
    """A giver settles only a transfer that it began itself."""
    beginning.may_transfer(caller, transfer.giver, transfer.taker)
    if caller.agent and caller.agent == transfer.giver and transfer.requested_by != caller.name:
        detail = f"{transfer.requested_by} began {transfer}, so its giver cannot settle it."
        raise Problem("forbidden", detail, 403)


def enforce_deadlines() -> None:
    for transfer in Transfer.objects.filter(state__in=STAGES, deadline__lt=clock.now()).brief():
        waits_for = WAITING_FOR[State(transfer.stage)]
        why = waits_for.format(giver=transfer.giver, taker=transfer.taker)
        transfer.hold("deadline", f"It has been {transfer.stage} for too long. {why}")


def nudge_for_retirement(agent: Agent) -> None:
    """The steps decide what that means at their stage."""
    for transfer in Transfer.objects.live().involving(agent).brief():
        if transfer.halted and (agent == transfer.taker or not transfer.handed_at):
            transfer.make(Move.GO_ON, detail=f"{agent} was retired.")
        beginning.nudge_both(transfer)


def stopped_transfers() -> Iterator[Cause]:
    """Each is an episode of the agent that has the work."""
    stopped = Transfer.objects.filter(state__in=[State.HELD, State.FAILED], dismissed=False)
    for transfer in stopped.brief():
        agent = transfer.holder or transfer.taker
        if agent.retired_at:
            continue
        said = (
            f"The transfer from {transfer.source} to {transfer.taker} is {transfer.state}: "
            f"{transfer.reason}. The work is with {transfer.holder or 'nobody'}."
        )
        subject = f"transfer-{transfer.pk}"
        path = transfer.get_absolute_url()
        yield Cause(agent.pk, Episode.Kind.HANDOFF, subject, transfer.changed_at, said, path)
