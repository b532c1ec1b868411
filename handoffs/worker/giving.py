"""The giver's side of a transfer: its snapshot or its rescue, and where its work lies."""

from django.db import transaction

from fleet import agents, clock
from fleet.models import Agent, Worker
from fleet.repo.anchors import Anchors
from fleet.terminal.screen import PaneState
from fleet.worker import inbox
from handoffs.briefing import grounding
from handoffs.briefing.accounts import moment
from handoffs.cycle import settling as handoffs
from handoffs.cycle import verify
from handoffs.formats import findings
from handoffs.models import Handoff, Snapshot, Transfer
from handoffs.transcripts import following, storing
from handoffs.transfers import beginning, fallback, givers, holdings, parcel, settling
from handoffs.transfers.moves import Move, State
from handoffs.worker import outbox

STOPPED_WORKING = (PaneState.READY, PaneState.DRAFT, PaneState.COPY_MODE)
MOST_CHANGES = 10


def await_giver(transfer: Transfer, giver: Agent) -> bool:
    needless = fallback.why_needless(transfer, giver)
    if needless:
        settling.end(transfer, Move.CANCEL, "needless", needless)
        return True
    if transfer.handoff:
        return follow_handoff(transfer, giver, transfer.handoff)
    why_rescued = transfer.why_rescued or givers.why_it_cannot_write(giver)
    if why_rescued:
        return pack_once_stopped(transfer, giver, why_rescued)
    return not Handoff.live(giver) and beginning.ask_for_snapshot(transfer)


def follow_handoff(transfer: Transfer, giver: Agent, handoff: Handoff) -> bool:
    if handoff.state == Handoff.State.DONE:
        if givers.went_on_after(giver, handoff.changed_at):
            return transfer.make(Move.UNPACK, handoff=None)
        return pack(transfer, giver, why_rescued="")
    why_rescued = why_none_will_come(giver, handoff)
    if why_rescued:
        return pack_once_stopped(transfer, giver, why_rescued)
    if not handoff.is_live:
        settling.end(transfer, Move.CANCEL, handoff.reason, handoff.detail)
        return True
    if handoff.state == Handoff.State.HELD:
        return transfer.hold("giver-held", f"The handoff of {giver} is held. {handoff.detail}")
    return transfer.reason == "giver-held" and transfer.make(Move.GO_ON)


def why_none_will_come(giver: Agent, handoff: Handoff) -> str:
    if handoff.reason in ("exited", "retired", handoffs.STOPPED, "rescued"):
        return givers.why_it_cannot_write(giver) or "It was stopped before it had written one."
    if handoff.state != Handoff.State.HELD or handoff.stage != Handoff.State.REQUESTED:
        return ""
    if handoff.refusals > verify.MOST_REFUSALS:
        return "It was asked three times, and wrote no valid one."
    is_silent = handoff.reason == "deadline" and giver.state == PaneState.READY
    return "It did not answer in time." if is_silent else ""


def pack_once_stopped(transfer: Transfer, giver: Agent, why_rescued: str) -> bool:
    """We interrupt nothing, so a giver that may be at work keeps its work."""
    if giver.has_live_pane and giver.state not in STOPPED_WORKING:
        return False
    handoff = Handoff.live(giver)
    if handoff and handoff.action_begun and handoff.state != Handoff.State.HELD:
        return False
    return pack(transfer, giver, why_rescued)


def pack(transfer: Transfer, giver: Agent, why_rescued: str) -> bool:
    giver = inbox.current(giver.pk)
    following.catch_up(giver)
    if giver.worktree:
        outbox.collect(giver.pk)
    snapshot = parcel.last_snapshot(transfer)
    return record_parcel(transfer, giver, why_rescued, snapshot, whereabouts(giver, snapshot))


def stand_in_for_its_host(transfer: Transfer, taker: Agent) -> bool:
    """In the taker's worker. With no word from the giver's host, only a person knows it stopped."""
    assert transfer.giver_id
    giver = agents.everyone().get(pk=transfer.giver_id)
    if not giver.trouble and Worker.alive().filter(host=giver.host).exists():
        return transfer.reason == "no-worker" and transfer.make(Move.GO_ON)
    why_rescued = transfer.why_rescued
    if not why_rescued and not giver.has_live_pane:
        why_rescued = givers.why_it_cannot_write(giver)
    if not why_rescued:
        detail = (
            f"No worker sees {giver} on {giver.host}. If you know that it has stopped, cancel "
            f"this and run: fleet transfer {giver} {taker} --rescue"
        )
        return transfer.state != State.HELD and transfer.hold("no-worker", detail)
    unverified = "Unverified: its host did not answer, so the transcript may lack its end, too."
    lines = [place_of(giver), unverified]
    return record_parcel(transfer, giver, why_rescued, parcel.last_snapshot(transfer), lines)


@transaction.atomic
def record_parcel(
    transfer: Transfer, giver: Agent, why_rescued: str, snapshot: Snapshot | None, lines: list[str]
) -> bool:
    version = transfer.version
    transfer.lock()
    if transfer.version != version:
        return True
    storing.lock_entries_of(giver)  # or we might copy words that are being purged
    handoff = Handoff.live(giver)
    if handoff:
        handoffs.call_off(handoff, "rescued", f"The work goes to {transfer.taker} without it.")
    now = clock.now()
    beginning.nudge_both(transfer)
    return transfer.make(
        Move.PACK,
        detail=f"It wrote no snapshot. {why_rescued}" if why_rescued else "",
        why_rescued=why_rescued,
        packed_at=now,
        session=parcel.last_session(giver),
        snapshot=snapshot,
        asked=parcel.asked_of_all_holders(transfer),
        account=parcel.account_of(transfer, None if why_rescued else snapshot),
        whereabouts=[*lines, *earlier_places(giver), *advice_for(transfer.taker, giver)],
    )


# Where the work lies


def whereabouts(giver: Agent, snapshot: Snapshot | None) -> list[str]:
    if not giver.worktree:
        return [place_of(giver)]
    anchors = grounding.probe_job(giver.worktree, giver.repository)
    lines = [place_of(giver), *position_in(anchors)]
    if snapshot:
        lines += changes_since(snapshot, giver.worktree)
    running = [f"{task['kind']} {task['label']}" for task in giver.background]
    if running and giver.has_live_pane:
        lines.append(f"Still running there: {findings.some(running, 5)}")
    return lines


def place_of(giver: Agent) -> str:
    if not giver.worktree:
        return f"{giver} has no worktree that we know of."
    return f"Worktree of {giver}: {giver.worktree}, on {giver.host}"


def position_in(anchors: Anchors) -> list[str]:
    if "tip" not in anchors:
        return ["Unverified: its repository could not be probed. Check it yourself."]
    uncommitted = findings.uncommitted(anchors) or "nothing"
    if "dirty" not in anchors:
        uncommitted = "unverified"
    return [
        f"Branch: {anchors.get('branch')}, at {anchors['tip'][:12]}",
        f"Uncommitted on {moment(clock.now())}: {uncommitted}",
    ]


def changes_since(snapshot: Snapshot, worktree: str) -> list[str]:
    grounding.probe_again(snapshot, worktree)
    changes = grounding.drift(snapshot, grounding.stored(snapshot.latest_anchors))
    lines = [f"Since the snapshot: {change}" for change in changes[:MOST_CHANGES]]
    if len(changes) > MOST_CHANGES:
        lines.append(f"Since the snapshot: {len(changes) - MOST_CHANGES} more changes.")
    return lines


def earlier_places(giver: Agent) -> list[str]:
    """The giver may never have fetched what an earlier holder left."""
    earlier = [held.giver for held in holdings.held_by(giver).of_work().brief() if held.giver]
    elsewhere = [each for each in earlier if each.worktree not in ("", giver.worktree)]
    return [f"Before that: {place_of(each)}" for each in dict.fromkeys(elsewhere)]


def advice_for(taker: Agent, giver: Agent) -> list[str]:
    if not giver.worktree:
        return []
    if taker.host != giver.host:
        return ["You are on another host, and no files were moved. You have only what was pushed."]
    if taker.worktree == giver.worktree:
        return ["That is your worktree too."]
    return ["You are in another worktree, and no files were moved. Fetch what you need from there."]
