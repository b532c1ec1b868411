"""Beginning a transfer, and all that is refused then. The hosts' workers move it along."""

from typing import Any

from django.db import transaction

from fleet import agents, clock, sends
from fleet.access import Caller, lead_prompts, teams
from fleet.errors import Problem
from fleet.hooks.reports import HookEvent
from fleet.models import Agent, Role
from handoffs import holdings, tasks
from handoffs.actions import Action
from handoffs.briefing import carrying
from handoffs.cycle import beginning as handoffs
from handoffs.cycle import prompts, snapshot_request
from handoffs.formats import skills
from handoffs.models import Handoff, Transfer
from handoffs.models.transfers import Move, State
from handoffs.models.workflows import lock_agents
from handoffs.snapshots import spools
from handoffs.transfers import new_takers


@transaction.atomic
def request(
    caller: Caller,
    giver: Agent,
    taker: Agent,
    note: str = "",
    anyway: bool = False,
    rescue: bool = False,
    starts_taker: bool = False,
) -> Transfer:
    """With `rescue` the giver is not asked for a snapshot. `anyway` allows another repository."""
    may_transfer(caller, giver, taker)
    is_its_own = caller.agent == giver
    if is_its_own:
        check_own_reach(caller, taker, anyway)
    why_rescued = f"{caller.name} chose not to wait for one." if rescue else ""
    transfer = begin(
        giver, taker, caller.name, note, anyway, why_rescued=why_rescued, starts_taker=starts_taker
    )
    if caller.agent:
        lead_prompts.count(caller.agent, taker)
    if not rescue and (is_its_own or not why_it_cannot_write(giver)):
        ask_for_snapshot(transfer, is_listening=is_its_own)
    caller.audit("transfer", giver, f"{transfer}: to {taker}")
    return transfer


@transaction.atomic
def request_of_runtime(
    caller: Caller, giver: Agent, runtime: str, note: str = "", rescue: bool = False
) -> Transfer:
    if caller.role != Role.OPERATOR:
        raise Problem("forbidden", "Only an operator starts a new agent. Name a taker.", 403)
    taker = new_takers.add(caller, giver, runtime)
    return request(caller, giver, taker, note, rescue=rescue, starts_taker=True)


def on_prompt(agent: Agent, event: HookEvent) -> str:
    """The giver's skill. A sandboxed agent cannot reach the server, so its hook begins it."""
    if not event.is_news or agent.is_manual:
        return ""
    invoked = skills.TRANSFER_INVOKED.match(event.prompt)
    if not invoked or not invoked["taker"]:
        return ""
    caller = Caller(agent.name, Role.AGENT, agent)
    try:
        transfer = request(caller, agent, agents.find(invoked["taker"]), invoked["note"])
    except Problem as problem:
        return snapshot_request.cannot_begin("transfer", problem)
    assert transfer.handoff
    return snapshot_request.text(transfer.handoff, event.planning)


@transaction.atomic
def begin(
    giver: Agent, taker: Agent, by: str, note: str = "", anyway: bool = False, **fields: Any
) -> Transfer:
    if giver == taker:
        detail = f"{giver} cannot take its own work. For a fresh context: fleet handoff request"
        raise Problem("transfer-to-self", f"{detail} {giver}")
    lock_for_beginning(giver, taker)
    agents.in_service(giver)
    agents.in_service(taker)
    check_giver(giver, taker)
    if not fields.get("starts_taker"):
        check_taker(taker)
    if not anyway:
        refuse_other_repository(giver.repository or giver.worktree, taker)
    carrying.check_room(giver, taker)
    came_by = holdings.held_by(giver).last()
    if came_by:
        fields["work"] = came_by.work
    return create(giver=giver, taker=taker, by=by, note=note, **fields)


@transaction.atomic
def send_spool(
    caller: Caller, name: str, taker: Agent, note: str = "", anyway: bool = False
) -> Transfer:
    """A spool is packed already, and whoever wrote it goes on working."""
    spool = spools.resumable(caller, name)
    snapshot = spool.snapshot
    may_transfer(caller, snapshot.agent, taker)
    check_own_reach(caller, taker, anyway)
    if caller.agent == taker:
        raise Problem("transfer-to-self", f"To take it up yourself: fleet spool resume {name}")
    lock_for_beginning(snapshot.agent, taker)
    on_its_way = spool.transfers.live().first()
    if on_its_way:
        raise already_under_way(on_its_way)
    check_taker(taker)
    if not anyway:
        refuse_other_repository(snapshot.repository, taker)
    transfer = create(
        giver=snapshot.agent,
        taker=taker,
        by=caller.name,
        note=note,
        spool=spool,
        snapshot=snapshot,
        session=snapshot.session,
        state=State.PACKED,
        stage=State.PACKED,
        packed_at=clock.now(),
    )
    if caller.agent:
        lead_prompts.count(caller.agent, taker)
    caller.audit("send spool", taker, f"{transfer}: {name}")
    return transfer


def create(by: str, note: str, **fields: Any) -> Transfer:
    transfer = Transfer(requested_by=by, note=tasks.kept(note), **fields)
    transfer.begin(by)
    return transfer


@transaction.atomic
def ask_for_snapshot(transfer: Transfer, is_listening: bool = False) -> bool:
    """By a handoff of its own. A giver that began the transfer reads the request in our answer."""
    giver = transfer.giver
    assert giver
    giver.lock()
    handoff = handoffs.open_for(giver, Action.TRANSFER, requested_by=transfer.requested_by)
    if not is_listening:
        prompts.ask(handoff, f"{transfer.requested_by} transfers your work to {transfer.taker}.")
    asked = transfer.make(Move.ASK, handoff=handoff)
    transaction.set_rollback(not asked)
    return asked


def why_it_cannot_write(giver: Agent) -> str:
    if giver.retired_at:
        return "It was retired."
    if giver.asleep:
        return "It was asleep."
    if giver.is_manual:
        return ""
    if not giver.has_live_pane:
        return "Its process had ended."
    stop = giver.standing_stop()
    if not stop:
        return ""
    is_limit = stop.kind == stop.Kind.LIMIT
    return "A usage limit had stopped it." if is_limit else "An API error had stopped it."


# What is refused


def may_transfer(caller: Caller, giver: Agent | None, taker: Agent) -> None:
    """An operator, the giver itself, or a lead among its own agents."""
    if caller.role == Role.OPERATOR:
        return
    if not caller.agent or not giver:
        detail = "Work is transferred by an operator, by the agent that has it, or by its lead."
        raise Problem("forbidden", detail, 403)
    if caller.agent != giver:
        caller.may_direct(giver)
        caller.may_direct(taker)


def check_own_reach(caller: Caller, taker: Agent, anyway: bool) -> None:
    """By itself, an agent starts no process and reaches into no other repository."""
    if caller.agent and not teams.directs(caller.agent, taker) and (anyway or taker.asleep):
        what = "wakes an agent for a transfer" if taker.asleep else "adds --anyway"
        raise Problem("forbidden", f"Only an operator or the taker's lead {what}.", 403)


def lock_for_beginning(giver: Agent | None, taker: Agent) -> None:
    """The live transfers too: two that begin at once could close a circle between them."""
    lock_agents(giver, taker)
    list(Transfer.objects.live().select_for_update(no_key=True).order_by("pk").values("pk"))
    for agent in filter(None, [giver, taker]):
        agent.refresh_from_db()


def already_under_way(transfer: Transfer) -> Problem:
    detail = (
        f"Transfer {transfer.pk}, from {transfer.source} to {transfer.taker}, is under way. "
        f"To drop it: fleet transfers cancel {transfer.pk}"
    )
    return Problem("transfer-live", detail, 409, id=transfer.pk)


def check_giver(giver: Agent, taker: Agent) -> None:
    line = [giver, taker]
    while onward := holdings.live_from(line[-1]):
        line.append(onward.taker)
        if onward.taker == giver:  # each of them would wait for the next to be free
            circle = " to ".join(agent.name for agent in line)
            detail = f"The work would go in a circle, from {circle}. Let {onward} end first."
            raise Problem("transfer-circle", detail, 409, id=onward.pk)
    outgoing = holdings.live_from(giver)
    if outgoing:
        raise already_under_way(outgoing)
    incoming = holdings.live_to(giver)
    if incoming and incoming.handed_at:  # it has not read yet what it would pass on
        raise already_under_way(incoming)
    earlier = holdings.stood_down_by(giver)
    if earlier:
        holder = holdings.present_holder(earlier)
        detail = f"The work of {giver} is with {holder} since {earlier}. Transfer it from there."
        raise Problem("already-transferred", detail, 409, id=earlier.pk)
    if Handoff.live(giver) and not why_it_cannot_write(giver):
        raise handoffs.already_in_a_handoff(giver)


def check_taker(taker: Agent) -> None:
    agents.in_service(taker)
    incoming = holdings.live_to(taker)
    if incoming:
        raise already_under_way(incoming)
    if taker.asleep:
        handoffs.need_launch_command(taker, handoffs.runtime_to_wake_under(taker))
    elif not taker.is_manual and not taker.has_live_pane and not Handoff.live(taker):
        raise sends.no_pane(taker)


def refuse_other_repository(repository: str, taker: Agent) -> None:
    """An agent with no worktree is nowhere in particular, and so suits any."""
    takers = taker.repository or taker.worktree
    if repository and takers and repository != takers:
        detail = f"The work is in {repository}, but {taker} is in {takers}."
        raise Problem("other-repository", f"{detail} If you mean that, add --anyway.", 409)
