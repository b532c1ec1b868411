"""Ending handoffs, and what people do about a held one."""

from django.db import transaction
from django.db.models import Q, QuerySet

from fleet import clock, dispatch
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent
from fleet.terminal.text import one_line
from handoffs.cycle.prompts import State, ask_afresh, withdraw_send
from handoffs.models import Handoff
from handoffs.models.cycle import LIVE

WAITING_FOR = {
    State.REQUESTED: "No valid snapshot has arrived.",
    State.VERIFIED: "The pane has not been free for the action.",
    State.ACTING: "Nothing shows that the action has ended.",
    State.RESUMING: "The resume prompt has not been delivered.",
}


@transaction.atomic
def end(handoff: Handoff, state: str, reason: str, detail: str) -> bool:
    finish = handoff.announce if state == State.FAILED else handoff.move
    if moved := finish(state, reason=reason, detail=detail):
        withdraw_send(handoff, detail)
        dispatch.nudge(handoff.agent)
    return moved


def cancel(caller: Caller, handoff: Handoff) -> None:
    """Cancelling a failed handoff takes it off the console."""
    caller.may_act_for(handoff.agent)
    if not handoff.change({"state": State.FAILED}, state=State.CANCELLED):
        while not end(handoff, State.CANCELLED, "cancelled", f"{caller.name} cancelled it."):
            handoff.refresh_from_db()
            if not handoff.is_live:
                raise Problem("handoff-over", f"Handoff {handoff.pk} is {handoff.state}.", 409)
    caller.audit("cancel handoff", handoff.agent, f"handoff {handoff.pk}")


def cancel_for_retirement(agent: Agent) -> None:
    if live := Handoff.live(agent):
        end(live, State.CANCELLED, "retired", "The agent was retired.")


@transaction.atomic
def retry(caller: Caller, handoff: Handoff) -> None:
    caller.may_act_for(handoff.agent)
    send, agent = handoff.send, handoff.agent
    if handoff.state != State.HELD:
        raise Problem("not-held", f"Handoff {handoff.pk} is {handoff.state}, not held.", 409)
    if send and send.is_open and send.typed:
        raise Problem("send-stuck", f"Settle send {send.pk} first: its text was typed.", 409)
    if handoff.stage == State.REQUESTED or handoff.reason == "stale":
        ask_afresh(handoff, f"{one_line(caller.name)} asks again for a handoff.", reasks=0)
    elif handoff.stage == State.ACTING and handoff.action in ("compact", "clear"):
        withdraw_send(handoff, "The handoff was retried.")
        handoff.proceed(State.VERIFIED, send=None, end_evidence="")
    else:
        handoff.proceed(handoff.stage, send=send if send and send.is_open else None)
    caller.audit("retry handoff", agent, f"handoff {handoff.pk}")
    dispatch.nudge(agent)


def enforce_deadlines() -> None:
    moving = Handoff.objects.filter(state__in=[s for s in LIVE if s != State.HELD])
    for handoff in moving.filter(deadline__lt=clock.now()):
        why = handoff.agent.trouble or WAITING_FOR[State(handoff.stage)]
        handoff.hold("deadline", f"It has been {handoff.stage} for too long. {why}")


def needing_a_person() -> QuerySet[Handoff]:
    """A handoff that waits for a stuck send is shown as that send."""
    rows = Handoff.objects.filter(Q(state=State.HELD) | Q(state=State.FAILED))
    return rows.exclude(reason="send-held").select_related("agent").order_by("pk")
