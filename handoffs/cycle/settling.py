"""Ending a handoff early, and trying a held one again."""

from datetime import datetime

from django.db import transaction

from fleet import clock
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Role, Send
from fleet.text import one_line
from handoffs.actions import Action
from handoffs.cycle import prompts, workflows
from handoffs.models import Handoff, Transfer
from handoffs.models.cycle import Move, State

ENTER_SECONDS = 20  # after this, a worker that set out to type has done so or is dead
MOST_REASKS = 2


@transaction.atomic
def end(handoff: Handoff, move: Move, reason: str, detail: str, by: str = "") -> bool:
    if not handoff.make(move, reason, detail, by):
        return False
    handoff.withdraw_send(detail)
    handoff.nudge()
    return True


def end_if_overtaken(handoff: Handoff, compacted_at: datetime | None) -> None:
    """Its context has ended. Going on would take a snapshot of the summary, and compact again."""
    was_compacted_since = compacted_at is not None and compacted_at >= handoff.created_at
    is_needless = handoff.automatic or (was_compacted_since and handoff.kind.rules.keeps_summary)
    if is_needless and not handoff.action_begun:
        why = "The context ended by itself first, so there is nothing left to make room for."
        end(handoff, Move.CANCEL, "overtaken", why)


def end_as_exited(handoff: Handoff) -> bool:
    kept = "Its snapshot is archived." if handoff.snapshot_id else "It had written no snapshot."
    return end(handoff, Move.FAIL, "exited", f"The agent's process has ended. {kept}")


def call_off(handoff: Handoff, reason: str, detail: str, by: str = "") -> None:
    """Either the action has not been claimed and never will be, or this is refused."""
    handoff.lock()
    if not handoff.is_live:
        raise Problem("handoff-over", f"Handoff {handoff.pk} is {handoff.state}.", 409)
    # An action that is typed is claimed by the step of its send.
    command = handoff.lock_send() if handoff.stage in (State.VERIFIED, State.ACTING) else None
    typing_since = command.changed_at if command and command.state == Send.State.SENDING else None
    if handoff.is_claimed or (typing_since and typing_since > clock.ago(ENTER_SECONDS)):
        why = f"The {handoff.action} of {handoff.agent} is being carried out at this moment."
        raise Problem("handoff-acting", f"{why} Look again in a few seconds.", 409)
    end(handoff, Move.CANCEL, reason, detail, by)


def cancel(caller: Caller, handoff: Handoff) -> None:
    caller.may_act_for(handoff.agent)
    workflows.cancel(caller, handoff, call_off)


@transaction.atomic
def cancel_for_retirement(agent: Agent) -> None:
    live = Handoff.live(agent)
    if live:
        call_off(live, "retired", "The agent was retired.")


def cancel_if_revoked(handoff: Handoff) -> bool:
    """One whose action has begun is finished, or its agent would be left with no context."""
    is_wake = handoff.kind == Action.WAKE
    has_begun = not handoff.agent.asleep if is_wake else handoff.action_begun
    if has_begun or handoff.kind == Action.TRANSFER:
        return False
    if is_wake and Transfer.objects.filter(wake=handoff).exists():  # the transfer answers for it
        return False
    role = Role.OPERATOR if is_wake or handoff.next_runtime else Role.COORDINATOR
    return workflows.cancel_if_revoked(handoff, role, call_off)


def retry(caller: Caller, handoff: Handoff) -> None:
    caller.may_act_for(handoff.agent)
    workflows.retry(caller, handoff, try_again)


def try_again(handoff: Handoff, by: str) -> None:
    """Call this with its agent locked.

    A command is typed again only if it came to nothing. A hold for any other cause must not
    compact a second time.
    """
    has_no_end = handoff.stage == State.ACTING and handoff.send and not handoff.end_evidence
    came_to_nothing = handoff.reason in ("action-failed", "deadline") or handoff.send_was_dropped
    if handoff.stage == State.REQUESTED or handoff.reason == "stale":
        prompts.ask_afresh(handoff, f"{one_line(by)} asks again for a handoff.", by=by, reasks=0)
    elif has_no_end and came_to_nothing:
        handoff.withdraw_send("The handoff was retried.")
        handoff.make(Move.REPEAT_ACTION, by=by, send=None, end_evidence="")
    else:
        handoff.make(Move.RETRY, by=by, send=None if handoff.send_was_dropped else handoff.send)


def ask_again(handoff: Handoff) -> bool:
    """The snapshot has gone stale."""
    send = handoff.send
    if send and send.is_open and send.typed:
        return handoff.follow_send()
    why = "The agent went on working after its snapshot."
    if handoff.reasks >= MOST_REASKS:
        return handoff.halt("stale", why)
    told = "You went on working after your snapshot, so it is stale."
    return prompts.ask_afresh(handoff, told, detail=why, reasks=handoff.reasks + 1)
