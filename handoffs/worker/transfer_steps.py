"""Moving transfers along. The giver's host packs the work, and the taker's hands it over.

As with a handoff, a step reads the row, does what is due and records it, so any step can be run
again after a crash. It returns whether it moved anything.
"""

from collections.abc import Callable
from typing import Any

from django.db import InterfaceError, OperationalError
from django.db.models import QuerySet

from fleet import dispatch
from fleet.models import Agent
from handoffs import revocation
from handoffs.models import Transfer
from handoffs.transfers import holdings
from handoffs.transfers.moves import State
from handoffs.worker import giving, steps, taking

Step = Callable[[Transfer, Agent], bool]
TAKERS_STEPS: dict[str, Step] = {
    State.REQUESTED: giving.stand_in_for_its_host,
    State.PACKED: taking.await_taker,
    State.HANDED: taking.prompt_taker,
}


def givers_with_work() -> "QuerySet[Any, Any]":
    return Transfer.objects.live().filter(stage=State.REQUESTED, halted=False).values("giver")


def takers_with_work() -> "QuerySet[Any, Any]":
    return Transfer.objects.live().filter(halted=False).values("taker")


def attend(agent: Agent) -> bool:
    if not Transfer.objects.live().involving(agent).exists():
        return False
    outgoing = holdings.live_from(agent)
    if outgoing and outgoing.stage == State.REQUESTED and take(giving.await_giver, outgoing, agent):
        return True
    incoming = holdings.live_to(agent)
    if not incoming:
        return False
    step = taking.give_up if agent.retired_at else TAKERS_STEPS[incoming.stage]
    return take(step, incoming, agent)


def take(step: Step, transfer: Transfer, agent: Agent) -> bool:
    if transfer.halted:
        return False
    try:
        moved = revocation.cancel_transfer(transfer) or step(transfer, agent)
    except (OperationalError, InterfaceError):
        raise  # the database is away; the step runs again when it is back
    except Exception as error:
        reason, detail = steps.described(error, f"The {transfer.stage} step of {transfer}")
        transfer.refresh_from_db()  # the step's transaction was rolled back
        return transfer.hold(reason, detail, halt=True)
    if not moved:
        dispatch.look_again(agent, steps.pause_before_next_look(transfer))
    return moved
