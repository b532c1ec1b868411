"""The taker's side of a transfer: waiting until it is free, handing over, and its one prompt."""

from pathlib import Path

from django.db import transaction

from fleet import agents, clock, sends
from fleet.access import Caller
from fleet.attention import stops
from fleet.errors import Problem
from fleet.models import Agent, Role, Send
from fleet.recovery.prompts import AUTHOR
from fleet.terminal.screen import PaneState
from fleet.worker import inbox
from fleet.worker.presence import here
from handoffs.cycle import beginning as handoffs
from handoffs.cycle.safety import SCREEN_LAG
from handoffs.cycle.settling import was_dropped
from handoffs.formats import parts
from handoffs.memory import gates, spools
from handoffs.models import Handoff, Snapshot, Transfer
from handoffs.transfers import beginning, carrying, fallback, givers, holdings, settling, wording
from handoffs.transfers.moves import Move, State
from handoffs.worker import giving, tidying

NEEDS_A_PERSON = (PaneState.DRAFT, PaneState.COPY_MODE, PaneState.DIALOG)


def await_taker(transfer: Transfer, taker: Agent) -> bool:
    if transfer.giver and not transfer.spool:
        giver = current(transfer.giver)
        if reconsider(transfer, giver):
            return True
        if giver.state == PaneState.BUSY:  # too soon to tell whether that is a new turn
            return False
    obstacle = obstacle_at(transfer, taker)
    if obstacle:
        return stop_at(transfer, *obstacle)
    if transfer.state == State.HELD and transfer.reason != "deadline":
        return transfer.make(Move.GO_ON)
    if Handoff.live(taker) or holdings.live_from(taker):
        return False
    if taker.asleep:
        return wake(transfer)
    if not taker.is_manual and taker.state != PaneState.READY:
        return False
    if transfer.spool and transfer.snapshot:
        transfer.change(whereabouts=spool_whereabouts(transfer.snapshot, taker))
    return hand_over(transfer)


def current(giver: Agent) -> Agent:
    """Another host's events reach the rows when its own worker applies them."""
    if here.serves(giver.host, giver.socket_path):
        return inbox.current(giver.pk)
    return agents.everyone().get(pk=giver.pk)


def reconsider(transfer: Transfer, giver: Agent) -> bool:
    """While the taker was awaited, the giver may have gone on after all."""
    needless = fallback.why_needless(transfer, giver)
    if needless:
        settling.end(transfer, Move.CANCEL, "needless", needless)
        return True
    if not is_stale(transfer, giver):
        return False
    with transaction.atomic():
        transfer.make(Move.UNPACK, handoff=None, why_rescued="")
        beginning.nudge_both(transfer)
    return True


def is_stale(transfer: Transfer, giver: Agent) -> bool:
    assert transfer.packed_at
    if givers.went_on_after(giver, transfer.packed_at):
        return True
    return giver.state == PaneState.BUSY and clock.now() - transfer.packed_at > SCREEN_LAG


def obstacle_at(transfer: Transfer, taker: Agent) -> tuple[str, str] | None:
    """One that waiting alone may not remove."""
    wake = transfer.wake
    if wake and wake.state in (State.HELD, State.FAILED, State.CANCELLED) and not is_up(taker):
        return "not-woken", f"The wake of {taker} is {wake.state}. {wake.detail}"
    if taker.asleep or taker.is_manual or Handoff.live(taker):
        return None
    if not taker.has_live_pane:
        return "taker-down", f"{taker} has no live pane: it is {taker.state}."
    stop = stops.standing(taker)
    if stop and not (stop.resets_at and stop.resets_at < clock.now()):
        return "taker-stopped", f"{taker} is stopped by a {stop.kind} of its own."
    if taker.state in NEEDS_A_PERSON:
        return f"taker-{taker.state}", f"{taker} is not ready for a prompt ({taker.state})."
    return None


def is_up(taker: Agent) -> bool:
    return taker.has_live_pane and not Handoff.live(taker)


def stop_at(transfer: Transfer, reason: str, detail: str) -> bool:
    """A fallback's transfer keeps its giver from recovery, so it does not wait for a person."""
    if not transfer.automatic or transfer.deadline > clock.now():
        return transfer.hold(reason, detail)
    settling.end(transfer, Move.FAIL, reason, detail)
    return True


@transaction.atomic
def wake(transfer: Transfer) -> bool:
    transfer.lock()
    if not transfer.is_live:
        return True
    handoff = handoffs.wake(Caller(transfer.requested_by, Role.OPERATOR), transfer.taker)
    return transfer.make(Move.WAKE, wake=handoff)


def spool_whereabouts(snapshot: Snapshot, taker: Agent) -> list[str]:
    lines = [f"Repository: {snapshot.repository}"]
    if not taker.worktree:
        return [*lines, "Unverified: you have no worktree that we could probe."]
    return [*lines, *giving.changes_since(snapshot, taker.worktree)]


@transaction.atomic
def hand_over(transfer: Transfer) -> bool:
    """The one step in which the work changes hands, with all that goes along."""
    version = transfer.version
    transfer.lock()
    if transfer.version != version or holdings.live_from(transfer.taker):
        return True
    if transfer.spool and transfer.snapshot:
        spools.consume(transfer.snapshot, transfer.spool.name)
    else:
        assert transfer.giver_id
        giver = agents.everyone().get(pk=transfer.giver_id)
        if giver.state == PaneState.BUSY or is_stale(transfer, giver):
            return True
        carrying.carry(transfer, giver)
    return transfer.make(
        Move.HAND_OVER,
        handed_at=clock.now(),
        taker_session=transfer.taker.session,
        briefing=wording.briefing(transfer),
    )


def prompt_taker(transfer: Transfer, taker: Agent) -> bool:
    if transfer.send:
        return follow_prompt(transfer, transfer.send)
    if taker.is_manual:
        return settling.finish(transfer, Move.LEAVE_TO_PERSON)
    if not taker.has_live_pane:
        return transfer.hold("taker-down", f"{taker} has no live pane: it is {taker.state}.")
    write_file(transfer)
    gates.write_local(taker.pk)  # now, since the hook goes by them if no worker answers
    return queue_prompt(transfer, taker)


def write_file(transfer: Transfer) -> None:
    path = wording.file_of(transfer)
    if path and Path(transfer.taker.worktree).is_dir():
        goes_with_prompt = transfer.is_live and parts.size(transfer.briefing) <= parts.SURE_BYTES
        tidying.write(Path(path), transfer.briefing, goes_with_prompt)


def write_file_again(transfer: Transfer) -> None:
    """After a purge. Later briefings point to the file, so it stays if the work does."""
    path = Path(wording.file_of(transfer))
    if not path.is_file():
        return
    if transfer.handed_at:
        write_file(transfer)
    else:
        path.unlink()


@transaction.atomic
def queue_prompt(transfer: Transfer, taker: Agent) -> bool:
    """An ordinary send, so that it waits out a handoff of the taker and outlives a restart."""
    taker.lock()
    if transfer.make(Move.QUEUE_PROMPT):
        transfer.change(send=sends.enqueue(taker, wording.prompt(transfer), AUTHOR))
    return True


def follow_prompt(transfer: Transfer, send: Send) -> bool:
    if send.state == Send.State.DELIVERED:
        return settling.finish(transfer)
    said = f"Send {send.pk} is {send.state}: {send.reason}. {send.detail}"
    if send.state in Send.STUCK:
        return transfer.hold("send-held", said)
    if not was_dropped(send):
        return transfer.reason == "send-held" and transfer.make(Move.GO_ON)
    if send.typed or send.state == Send.State.CANCELLED:
        return transfer.hold(f"send-{send.state}", said, halt=True)
    return transfer.make(Move.PROMPT_AGAIN, detail=said, send=None)


def give_up(transfer: Transfer, taker: Agent) -> bool:
    if transfer.send and transfer.send.state == Send.State.DELIVERED:
        return settling.finish(transfer)
    try:
        settling.end(transfer, Move.FAIL, "agent-retired", f"{taker} was retired.")
    except Problem as problem:
        if problem.code != "transfer-over":
            raise
    return True
