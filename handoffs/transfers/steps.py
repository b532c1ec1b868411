"""Moving a transfer along, in the workers. The giver's host packs, and the taker's hands over."""

from functools import partial
from pathlib import Path

from django.db import transaction
from django.db.models import Q

from fleet import agents, attention, clock, dispatch
from fleet.access import Caller
from fleet.attention import limit_notices, recovery_prompts
from fleet.errors import Problem
from fleet.models import Agent, Binding, Role, Send, Worker
from fleet.presence import here
from fleet.terminal.screen import PaneState
from handoffs import holdings, snapshots, tasks
from handoffs.briefing import carrying, tidying, trails, transfer_wording
from handoffs.cycle import verify, workflows
from handoffs.cycle.beginning import wake
from handoffs.cycle.safety import SCREEN_LAG
from handoffs.cycle.settling import call_off
from handoffs.formats import parts
from handoffs.memory import gates
from handoffs.models import Bundle, Handoff, Snapshot, Task, Transfer
from handoffs.models.cycle import STOPPED
from handoffs.models.transfers import Move, State
from handoffs.models.workflows import fate_of
from handoffs.snapshots import outbox, spools
from handoffs.transcripts import following
from handoffs.transfers import beginning, bundles, new_takers, relief, settling, whereabouts

NEEDS_A_PERSON = (PaneState.DRAFT, PaneState.COPY_MODE, PaneState.DIALOG, PaneState.OTHER_VIEW)
STOPPED_WORKING = (PaneState.READY, PaneState.DRAFT, PaneState.COPY_MODE)


def attend(agent: Agent) -> bool:
    """True if anything moved. An agent may be giving its work and be due to take another's."""
    live = Transfer.objects.live().involving(agent).filter(halted=False)
    for transfer in sorted(live, key=lambda each: each.taker_id == agent.pk):
        is_its_step = transfer.taker_id == agent.pk or transfer.stage == State.REQUESTED
        if is_its_step and workflows.take_step(transfer, agent, partial(advance, transfer, agent)):
            return True
    return False


def advance(transfer: Transfer, agent: Agent) -> bool:
    if settling.cancel_if_revoked(transfer):
        return True
    if transfer.stage == State.REQUESTED and agent.pk == transfer.giver_id:
        return await_giver(transfer, agent)
    if transfer.send and transfer.send.state == Send.State.DELIVERED:
        return finish(transfer, Move.FINISH)
    if agent.retired_at:
        try:
            settling.call_off(transfer, "agent-retired", f"{agent} was retired.", move=Move.FAIL)
        except Problem as problem:
            if problem.code != "transfer-over":
                raise
        return True
    if transfer.stage == State.REQUESTED:
        return stand_in_for_givers_host(transfer, agent)
    if transfer.stage == State.PACKED:
        return await_taker(transfer, agent)
    return prompt_taker(transfer, agent)


def guard(send: Send) -> str:
    """A prompt from before a transfer goes with the work. A later one waits for the outcome."""
    if send.urgent or send.typed:
        return ""
    transfer = holdings.live_from(send.agent)
    if not transfer:
        return ""
    is_later = send.created_at > transfer.created_at
    if is_later and (transfer.state == State.HELD or transfer.handed_at):
        return ""
    return f"Transfer {transfer.pk} is taking the agent's work to {transfer.taker}."


# Requested: the giver's snapshot, or its rescue


def await_giver(transfer: Transfer, giver: Agent) -> bool:
    if drop_if_needless(transfer, giver):
        return True
    if not limit_notices.close(giver, f"its work is going to {transfer.taker}"):
        detail = (
            f"{giver} may go on by itself after its limit, and then two would do the work. "
            "Close the limit's notice in its pane, with Escape."
        )
        return transfer.hold("giver-waits", detail)
    if transfer.go_on_after("giver-waits"):
        return True
    handoff = transfer.handoff
    if handoff and handoff.state == Handoff.State.DONE:
        if holdings.went_on_after(giver, handoff.changed_at):
            return transfer.make(Move.UNPACK, handoff=None)
        return pack(transfer, giver, why_rescued="")

    if handoff:
        why_rescued = why_none_will_come(giver, handoff)
    else:
        why_rescued = transfer.why_rescued or beginning.why_it_cannot_write(giver)
    if why_rescued:  # we interrupt nothing, so a giver that may be at work keeps its work
        if giver.has_live_pane and giver.state not in STOPPED_WORKING:
            return False
        live = Handoff.live(giver)
        if live and live.action_begun and live.state != Handoff.State.HELD:
            return False
        return pack(transfer, giver, why_rescued)

    if not handoff:
        return not Handoff.live(giver) and beginning.ask_for_snapshot(transfer)
    if not handoff.is_live:
        settling.call_off(transfer, handoff.reason, handoff.detail)
        return True
    if handoff.state == Handoff.State.HELD:
        return transfer.hold("giver-held", f"The handoff of {giver} is held. {handoff.detail}")
    return transfer.go_on_after("giver-held")


def drop_if_needless(transfer: Transfer, giver: Agent) -> bool:
    why = relief.why_needless(transfer, giver)
    if why:
        settling.call_off(transfer, "needless", why)
    return bool(why)


def why_none_will_come(giver: Agent, handoff: Handoff) -> str:
    if handoff.reason in ("exited", "retired", STOPPED, "rescued"):
        return beginning.why_it_cannot_write(giver) or "It was stopped before it had written one."
    if handoff.state != Handoff.State.HELD or handoff.stage != Handoff.State.REQUESTED:
        return ""
    if handoff.refusals > verify.MOST_REFUSALS:
        return "It was asked three times, and wrote no valid one."
    is_silent = handoff.reason == "deadline" and giver.state == PaneState.READY
    return "It did not answer in time." if is_silent else ""


def pack(transfer: Transfer, giver: Agent, why_rescued: str) -> bool:
    giver = dispatch.current(giver.pk)
    following.catch_up(giver)
    if giver.worktree:
        outbox.collect(giver.pk)
    snapshot = last_snapshot(transfer, giver)
    lines = whereabouts.of_work(giver, snapshot)
    bundle = bundles.pack(transfer, giver)
    return record_parcel(transfer, giver, why_rescued, snapshot, lines, bundle)


def last_snapshot(transfer: Transfer, giver: Agent) -> Snapshot | None:
    """The giver's own of this work, or else the one that came to it with the work."""
    own = snapshots.latest(giver)
    earlier = holdings.last_given(giver, transfer.created_at)
    is_of_other_work = own and earlier and earlier.packed_at and own.saved_at <= earlier.packed_at
    if not own or own.format not in snapshots.CARRIED or is_of_other_work:
        own = None
    held = holdings.held_by(giver).of_work().filter(snapshot__isnull=False).brief().last()
    if held and held.handed_at and not (own and own.saved_at > held.handed_at):
        return held.snapshot
    return own


def stand_in_for_givers_host(transfer: Transfer, taker: Agent) -> bool:
    """In the taker's worker. With no word from the giver's host, only a person knows it stopped."""
    assert transfer.giver_id
    giver = agents.everyone().get(pk=transfer.giver_id)
    if not giver.trouble and Worker.alive().filter(host=giver.host).exists():
        return transfer.go_on_after("no-worker")
    why_rescued = transfer.why_rescued
    if not why_rescued and not giver.has_live_pane:
        why_rescued = beginning.why_it_cannot_write(giver)
    if not why_rescued:
        detail = (
            f"No worker sees {giver} on {giver.host}. If you know that it has stopped, cancel "
            f"this, and transfer without waiting for a snapshot: `fleet transfer {giver} {taker} --rescue`."
        )
        return transfer.state != State.HELD and transfer.hold("no-worker", detail)
    unverified = "Unverified: its host did not answer, so the transcript may lack its end, too."
    lines = [whereabouts.place_of(giver), unverified]
    return record_parcel(transfer, giver, why_rescued, last_snapshot(transfer, giver), lines)


@transaction.atomic
def record_parcel(
    transfer: Transfer,
    giver: Agent,
    why_rescued: str,
    snapshot: Snapshot | None,
    lines: list[str],
    bundle: Bundle | None = None,
) -> bool:
    if not transfer.lock():
        return True
    handoff = Handoff.live(giver)
    if handoff:
        call_off(handoff, "rescued", f"The work goes to {transfer.taker} without it.")
    bundles.discard(transfer)  # of an earlier packing, after which the giver went on
    if bundle:
        bundle.save()
    now = clock.now()
    session = trails.lived_sessions(giver).last()
    transfer.nudge()
    return transfer.make(
        Move.PACK,
        detail=f"It wrote no snapshot. {why_rescued}" if why_rescued else "",
        why_rescued=why_rescued,
        packed_at=now,
        session=session,
        snapshot=snapshot,
        whereabouts=[*lines, *whereabouts.advice_for(transfer, giver, bundle)],
    )


# Packed: waiting until the taker is free


def await_taker(transfer: Transfer, taker: Agent) -> bool:
    if giver := transfer.giver_of_work:  # it may have gone on after all
        if here.serves(giver.host, giver.socket_path):
            giver = dispatch.current(giver.pk)
        else:  # its events reach the rows when its own worker applies them
            giver = agents.everyone().get(pk=giver.pk)
        if drop_if_needless(transfer, giver):
            return True
        if is_stale(transfer, giver):
            transfer.make(Move.UNPACK, handoff=None, why_rescued="")
            transfer.nudge()
            return True
        if giver.state == PaneState.BUSY:  # too soon to tell whether that is a new turn
            return False

    if transfer.starts_taker and not taker.binding and not taker.asleep:
        return start_taker(transfer, taker)
    handoff = Handoff.live(taker)
    obstacle = obstacle_at(transfer, taker, handoff)
    if obstacle and transfer.automatic and transfer.deadline <= clock.now():
        # It keeps its giver from recovery, so it does not wait for a person.
        settling.call_off(transfer, *obstacle, move=Move.FAIL)
        return True
    if obstacle:
        return transfer.hold(*obstacle)
    if transfer.state == State.HELD and transfer.reason != "deadline":
        return transfer.make(Move.GO_ON)
    if handoff or holdings.live_from(taker):
        return False
    if taker.asleep:
        with transaction.atomic():
            if transfer.lock():
                waking = wake(Caller(transfer.requested_by, Role.OPERATOR), transfer.taker)
                transfer.make(Move.WAKE, wake=waking)
        return True
    if not taker.is_manual and taker.state != PaneState.READY:
        return False
    own = tasks.current(taker)
    if own and tasks.awaits_its_prompt(own):  # it would be at one task, and be told of the other
        return False
    if transfer.spool and transfer.snapshot:
        transfer.change(whereabouts=whereabouts.of_spool(transfer.snapshot, taker))
    return hand_over(transfer)


def start_taker(transfer: Transfer, taker: Agent) -> bool:
    """Only now that the giver has stopped, since the two share a worktree."""
    try:
        if transfer.make(Move.START):
            new_takers.start(transfer, taker)
    except Problem as problem:
        if not transfer.automatic:
            raise
        settling.call_off(transfer, problem.code, problem.detail, move=Move.FAIL)
    return True


def is_stale(transfer: Transfer, giver: Agent) -> bool:
    assert transfer.packed_at
    if holdings.went_on_after(giver, transfer.packed_at):
        return True
    return giver.state == PaneState.BUSY and clock.now() - transfer.packed_at > SCREEN_LAG


def obstacle_at(
    transfer: Transfer, taker: Agent, handoff: Handoff | None
) -> tuple[str, str] | None:
    """One that waiting alone may not remove. `handoff` is the taker's live one."""
    waking = transfer.wake
    is_up = taker.has_live_pane and not handoff
    if waking and waking.state in (State.HELD, State.FAILED, State.CANCELLED) and not is_up:
        return "not-woken", f"The wake of {taker} is {waking.state}. {waking.detail}"
    if taker.asleep or taker.is_manual or handoff:
        return None
    if not taker.has_live_pane:
        return "taker-down", f"{taker} has no live pane: it is {taker.state}."
    stop = taker.standing_stop()
    if stop and not (stop.resets_at and stop.resets_at < clock.now()):
        return "taker-stopped", f"{taker} is stopped by a {stop.kind} of its own."
    if taker.state in NEEDS_A_PERSON:
        return f"taker-{taker.state}", f"{taker} is not ready for a prompt ({taker.state})."
    if transfer.starts_taker and taker.binding and taker.binding.unprotected:
        lack = Binding.Lack(taker.binding.unprotected).label
        return "taker-unprotected", f"No briefing or gate would reach {taker}. {lack}"
    return None


@transaction.atomic
def hand_over(transfer: Transfer) -> bool:
    """The one step in which the work changes hands, with all that goes along."""
    if not transfer.lock() or holdings.live_from(transfer.taker):
        return True
    if transfer.spool and transfer.snapshot:
        spools.consume(transfer.snapshot, transfer.spool.name)
        carrying.carry_spool(transfer)
    else:
        assert transfer.giver_id
        giver = agents.everyone().get(pk=transfer.giver_id)
        if giver.state == PaneState.BUSY or is_stale(transfer, giver):
            return True
        carrying.carry(transfer, giver)
    briefing = transfer_wording.briefing(transfer)
    if transfer.giver_of_work:
        trails.forget(transfer.giver_of_work)
    return transfer.make(
        Move.HAND_OVER,
        handed_at=clock.now(),
        taker_session=transfer.taker.session,
        briefing=briefing,
    )


# Handed: the taker's one prompt


def prompt_taker(transfer: Transfer, taker: Agent) -> bool:
    send = transfer.send
    if send and transfer.send_was_dropped and not send.typed and send.state != Send.State.CANCELLED:
        return transfer.make(Move.PROMPT_AGAIN, detail=fate_of(send), send=None)
    if send:
        return transfer.follow_send()
    if taker.is_manual:
        return finish(transfer, Move.LEAVE_TO_PERSON)
    if not taker.has_live_pane:
        return transfer.hold("taker-down", f"{taker} has no live pane: it is {taker.state}.")
    write_file(transfer)
    gates.write_local(taker.pk)  # now, since the hook goes by them if no worker answers
    # An ordinary send, so that it waits out a handoff of the taker and outlives a restart.
    prompt = transfer_wording.prompt(transfer)
    workflows.queue(transfer, Move.QUEUE_PROMPT, taker, prompt, urgent=False)
    return True


def write_file(transfer: Transfer) -> None:
    path = transfer_wording.file_of(transfer)
    if path and Path(transfer.taker.worktree).is_dir():
        goes_with_prompt = transfer.is_live and parts.size(transfer.briefing) <= parts.SURE_BYTES
        tidying.write(Path(path), transfer.briefing, goes_with_prompt)


def write_file_again(transfer: Transfer) -> None:
    """After a purge. Later briefings point to the file, so it stays if the work does."""
    path = Path(transfer_wording.file_of(transfer))
    if not path.is_file():
        return
    if transfer.handed_at:
        write_file(transfer)
    else:
        path.unlink()


@transaction.atomic
def finish(transfer: Transfer, move: Move) -> bool:
    transfer.lock()
    if not transfer.handed_at or not transfer.make(move, taker_session=transfer.taker.session):
        return False
    if transfer.note:
        tasks.after_notes(transfer.taker)
    if giver := transfer.giver_of_work:  # nothing that waited to make it go on is typed
        why = f"Its work went to {transfer.taker}, by {transfer}."
        stop = giver.standing_stop()
        if stop and stop.since < transfer.changed_at and not transfer.giver_told_at:
            attention.end_stop(stop, why)
        went_along = Q(pk__in=carrying.Carried(**transfer.carried).sends)
        of_its_tasks = Task.objects.filter(agent=transfer.taker, send__agent=giver)
        went_along |= Q(pk__in=list(of_its_tasks.values_list("send", flat=True)))
        of_its_tasks.update(send=None, was_asked=False)
        waiting = giver.sends.filter(state__in=Send.OPEN, step=Send.Step.WAITING)
        for send in waiting.filter(went_along | Q(text__in=recovery_prompts.ALL)):
            send.move(Send.State.CANCELLED, "transferred", why)
    transfer.nudge()
    return True
