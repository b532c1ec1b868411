"""What people, the clock and the worker do alike to a handoff and a transfer.

Where the two differ, the caller passes its own function: how it is called off, how it is tried
again, or the step of its stage.
"""

import logging
from collections.abc import Callable, Iterator

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Q

from fleet import clock, dispatch, sends
from fleet.access import Caller, revocation
from fleet.errors import Problem, first_line_of
from fleet.models import Agent, Cause, Episode, Role, Send
from fleet.text import one_line
from handoffs.actions import Action
from handoffs.models import Handoff, Transfer
from handoffs.models.cycle import STOPPED
from handoffs.models.workflows import HELD, SEND_HELD, Workflow, WorkflowT

logger = logging.getLogger(__name__)
LONGEST_PAUSE_SECONDS = 10

# Given the reason, the detail and who asks, it cancels the row or raises why it is too late.
CallOff = Callable[[WorkflowT, str, str, str], None]


# People


@transaction.atomic
def cancel(caller: Caller, row: WorkflowT, call_off: CallOff[WorkflowT]) -> None:
    """Cancelling a failed one dismisses it: it needs nobody any more, and stays failed."""
    if not row.dismissed and row.make("dismiss", by=caller.name, dismissed=True):
        caller.audit(f"dismiss {row.NOUN}", row.source, str(row))
    else:
        call_off(row, "cancelled", f"{caller.name} cancelled it.", caller.name)
        caller.audit(f"cancel {row.NOUN}", row.source, str(row))


@transaction.atomic
def retry(caller: Caller, row: WorkflowT, try_again: Callable[[WorkflowT, str], None]) -> None:
    row.lock()
    if row.state != HELD:
        raise Problem("not-held", f"{str(row).capitalize()} is {row.state}, not held.", 409)
    refuse_while_typed(row.send)
    try_again(row, caller.name)
    caller.audit(f"retry {row.NOUN}", row.source, str(row))
    row.nudge()


def refuse_while_typed(send: Send | None) -> None:
    if send and send.is_open and send.typed:
        raise Problem("send-stuck", f"Settle send {send.pk} first: its text was typed.", 409)


def cancel_if_revoked(row: WorkflowT, role: Role, call_off: CallOff[WorkflowT]) -> bool:
    """Whoever asked for it may have lost the `role` since, or the lead of its agents."""
    if row.automatic or not row.requested_by:
        return False
    why = revocation.why_revoked(row.requested_by, row.created_at, row.agents, role)
    if not why:
        return False
    try:
        with transaction.atomic():
            call_off(row, revocation.REASON, why, "")
            revocation.audit(row.NOUN, row.pk, row.source, why)
    except Problem:  # it has ended, or has gone too far to be called off
        return False
    return True


# The clock, and what needs a person


def enforce_deadlines() -> None:
    for row in (*Handoff.objects.overdue(), *Transfer.objects.overdue().brief()):
        row.make("time-out", "deadline", f"It has been {row.stage} for too long. {row.waits_for}")


def stopped_handoffs() -> Iterator[Cause]:
    """One that waits for a stuck send or a limit is shown as that, and a transfer's as that."""
    shown_elsewhere = Q(action=Action.TRANSFER) | Q(reason__in=(SEND_HELD, STOPPED))
    for handoff in Handoff.objects.stopped().filter(~shown_elsewhere, agent__retired_at=None):
        said = f"Its {handoff.action} handoff is {handoff.state}: {handoff.reason}."
        since, path = handoff.changed_at, handoff.get_absolute_url()
        yield Cause(handoff.agent_id, Episode.Kind.HANDOFF, str(handoff.pk), since, said, path)


def stopped_transfers() -> Iterator[Cause]:
    """Each is an episode of the agent that has the work."""
    for transfer in Transfer.objects.stopped().brief():
        agent = transfer.holder or transfer.taker
        said = (
            f"The transfer from {transfer.source} to {transfer.taker} is {transfer.state}: "
            f"{transfer.reason}. The work is with {transfer.holder or 'nobody'}."
        )
        if not agent.retired_at:
            subject, path = f"transfer-{transfer.pk}", transfer.get_absolute_url()
            yield Cause(agent.pk, Episode.Kind.HANDOFF, subject, transfer.changed_at, said, path)


# The worker


def take_step(row: Workflow, agent: Agent, step: Callable[[], bool]) -> bool:
    """A step reads the row, does what is due and records it, so it can be run again after a crash.

    It returns whether it moved anything. One that raises would raise again, so its row then waits
    for a person, and says why.
    """
    try:
        moved = step()
    except (OperationalError, InterfaceError):
        raise  # the database is away; the step runs again when it is back
    except Exception as error:
        if isinstance(error, Problem):
            reason, detail = error.code, error.detail
        elif isinstance(error, OSError):
            reason, detail = "host-error", str(error)
        else:
            logger.exception("The %s step of %s failed", row.stage, row)
            reason, detail = "step-failed", f"{type(error).__name__}: {first_line_of(error)}"
        row.refresh_from_db()  # the step's transaction was rolled back
        return row.halt(reason, one_line(detail, 1000))
    if not moved:  # hooks and the watcher wake us for most things, but a staged file wakes nobody
        waited = (clock.now() - row.changed_at).total_seconds()
        dispatch.look_again(agent, min(waited / 10, LONGEST_PAUSE_SECONDS))
    return moved


@transaction.atomic
def queue(row: Workflow, move: str, agent: Agent, text: str, urgent: bool = True) -> bool:
    """Make a move that has `text` typed. An urgent send goes first, and to this process alone."""
    agent.lock()
    moved = row.make(move, send=sends.enqueue(agent, text, "fleet", urgent))
    transaction.set_rollback(not moved)
    return moved
