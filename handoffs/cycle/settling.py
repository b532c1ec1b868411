"""Ending handoffs, and what people and the clock do about one that waits."""

from django.db import transaction
from django.db.models import QuerySet

from fleet import clock, dispatch
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Send
from fleet.text import one_line
from handoffs.actions import Action
from handoffs.cycle import prompts
from handoffs.cycle.moves import STAGES, Move, State
from handoffs.models import Handoff

WAITING_FOR = {
    State.REQUESTED: "No valid snapshot has arrived.",
    State.VERIFIED: "The pane has not been free for the action.",
    State.ACTING: "Nothing shows that the action has ended.",
    State.RESUMING: "The resume prompt has not been delivered.",
}
STOPPED = "stopped"  # the reason of one whose agent has met a limit or an API error
ENTER_SECONDS = 20  # after this, a worker that set out to type has done so or is dead


@transaction.atomic
def end(handoff: Handoff, state: str, reason: str, detail: str, by: str = "") -> bool:
    move = Move.FAIL if state == State.FAILED else Move.CANCEL
    if not handoff.make(move, reason, detail, by):
        return False
    prompts.withdraw_send(handoff, detail)
    dispatch.nudge(handoff.agent)
    return True


def end_as_overtaken(handoff: Handoff) -> None:
    why = "The context ended by itself first, so there is nothing left to make room for."
    end(handoff, State.CANCELLED, "overtaken", why)


@transaction.atomic
def halt(handoff: Handoff, reason: str, detail: str) -> bool:
    """Hold until a person acts. Text that is not typed yet never is, so the pane is free."""
    if not handoff.hold(reason, detail, halt=True):
        return False
    if handoff.send_id:
        send = Send.objects.select_for_update().get(pk=handoff.send_id)
        if not send.typed:
            send.move(Send.State.CANCELLED, "handoff", detail)
    return True


def is_entering_its_command(handoff: Handoff) -> bool:
    """The send's own step is the claim of an action that is typed."""
    if not handoff.send_id or handoff.stage not in (State.VERIFIED, State.ACTING):
        return False
    send = Send.objects.select_for_update().get(pk=handoff.send_id)
    return send.state == Send.State.SENDING and send.changed_at > clock.ago(ENTER_SECONDS)


def call_off(handoff: Handoff, reason: str, detail: str, by: str = "") -> None:
    """Either the action has not been claimed and never will be, or this is refused."""
    handoff.lock()
    handoff.refresh_from_db()
    if not handoff.is_live:
        raise Problem("handoff-over", f"Handoff {handoff.pk} is {handoff.state}.", 409)
    if handoff.is_claimed or is_entering_its_command(handoff):
        why = f"The {handoff.action} of {handoff.agent} is being carried out at this moment."
        raise Problem("handoff-acting", f"{why} Look again in a few seconds.", 409)
    end(handoff, State.CANCELLED, reason, detail, by)


@transaction.atomic
def cancel(caller: Caller, handoff: Handoff) -> None:
    """Cancelling a failed handoff dismisses it: it leaves the console, and stays failed."""
    caller.may_act_for(handoff.agent)
    if not handoff.dismissed and handoff.make(Move.DISMISS, by=caller.name, dismissed=True):
        caller.audit("dismiss handoff", handoff.agent, f"handoff {handoff.pk}")
        return
    call_off(handoff, "cancelled", f"{caller.name} cancelled it.", caller.name)
    caller.audit("cancel handoff", handoff.agent, f"handoff {handoff.pk}")


@transaction.atomic
def cancel_for_retirement(agent: Agent) -> None:
    live = Handoff.live(agent)
    if live:
        call_off(live, "retired", "The agent was retired.")


@transaction.atomic
def retry(caller: Caller, handoff: Handoff) -> None:
    caller.may_act_for(handoff.agent)
    if handoff.state != State.HELD:
        raise Problem("not-held", f"Handoff {handoff.pk} is {handoff.state}, not held.", 409)
    send = handoff.send
    if send and send.is_open and send.typed:
        raise Problem("send-stuck", f"Settle send {send.pk} first: its text was typed.", 409)
    if not try_again(handoff, caller.name):
        raise Problem("not-held", f"Handoff {handoff.pk} moved on meanwhile. Look again.", 409)
    caller.audit("retry handoff", handoff.agent, f"handoff {handoff.pk}")
    dispatch.nudge(handoff.agent)


def try_again(handoff: Handoff, by: str) -> bool:
    if handoff.stage == State.REQUESTED or handoff.reason == "stale":
        why = f"{one_line(by)} asks again for a handoff."
        return prompts.ask_afresh(handoff, why, by=by, reasks=0)
    if command_came_to_nothing(handoff):
        prompts.withdraw_send(handoff, "The handoff was retried.")
        return handoff.make(Move.REPEAT_ACTION, by=by, send=None, end_evidence="")
    if handoff.send and was_dropped(handoff.send):
        return handoff.make(Move.RETRY, by=by, send=None)
    return handoff.make(Move.RETRY, by=by)


def was_dropped(send: Send) -> bool:
    return not send.is_open and send.state != Send.State.DELIVERED


def command_came_to_nothing(handoff: Handoff) -> bool:
    """Only then is it typed again. A hold for any other cause must not compact a second time."""
    if handoff.stage != State.ACTING or not handoff.send or handoff.end_evidence:
        return False
    return handoff.reason in ("action-failed", "deadline") or was_dropped(handoff.send)


def enforce_deadlines() -> None:
    for handoff in Handoff.objects.filter(state__in=STAGES, deadline__lt=clock.now()):
        why = handoff.agent.trouble or WAITING_FOR[State(handoff.stage)]
        handoff.make(Move.TIME_OUT, "deadline", f"It has been {handoff.stage} for too long. {why}")


def needing_a_person() -> QuerySet[Handoff]:
    """A handoff that waits for a stuck send or a limit is shown as that, a transfer's as that."""
    stopped = Handoff.objects.filter(state__in=[State.HELD, State.FAILED], dismissed=False)
    stopped = stopped.exclude(action=Action.TRANSFER)
    return stopped.exclude(reason__in=("send-held", STOPPED)).select_related("agent").order_by("pk")
