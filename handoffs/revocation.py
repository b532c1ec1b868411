"""Cancelling the handoffs, transfers and notes of someone whose access has ended."""

from django.db import transaction

from fleet import revocation
from fleet.errors import Problem
from fleet.models import Role
from handoffs.actions import Action
from handoffs.cycle import settling as handoffs
from handoffs.memory import notes
from handoffs.models import Handoff, Note, Question, Transfer
from handoffs.models.cycle import LIVE
from handoffs.transfers import settling as transfers
from handoffs.transfers.moves import Move


def cancel_all() -> None:
    """A chore, so that it shows while no worker runs. A worker asks before each step too."""
    for handoff in Handoff.objects.filter(state__in=LIVE).select_related("agent", "send"):
        cancel_handoff(handoff)
    for transfer in Transfer.objects.live().brief():
        cancel_transfer(transfer)
    for note in Note.objects.filter(notes.revoked(), for_briefing=True, briefed_in=None):
        cancel_note(note)


def cancel_handoff(handoff: Handoff) -> bool:
    """One whose action has begun is finished, or its agent would be left with no context."""
    agent = handoff.agent
    is_wake = handoff.kind == Action.WAKE
    has_begun = not agent.asleep if is_wake else handoff.action_begun
    if has_begun or handoff.automatic or handoff.kind == Action.TRANSFER:
        return False
    if is_wake and Transfer.objects.filter(wake=handoff).exists():  # the transfer answers for it
        return False
    role = Role.OPERATOR if is_wake or handoff.next_runtime else Role.COORDINATOR
    why = revocation.why_revoked(handoff.requested_by, handoff.created_at, [agent], role)
    if not why:
        return False
    try:
        with transaction.atomic():
            handoffs.call_off(handoff, revocation.REASON, why)
            revocation.audit("handoff", handoff.pk, agent, why)
    except Problem:  # it ended, or its action began, at this moment
        return False
    return True


def cancel_transfer(transfer: Transfer) -> bool:
    """A giver needs nobody's leave to give its own work."""
    giver = transfer.giver
    if transfer.automatic or (giver and giver.name == transfer.requested_by):
        return False
    both = [agent for agent in (giver, transfer.taker) if agent]
    why = revocation.why_revoked(transfer.requested_by, transfer.created_at, both, Role.OPERATOR)
    if not why:
        return False
    try:
        with transaction.atomic():
            transfers.end(transfer, Move.CANCEL, revocation.REASON, why)
            revocation.audit("transfer", transfer.pk, transfer.source, why)
    except Problem:  # the taker's prompt is typed already
        return False
    return True


@transaction.atomic
def cancel_note(note: Note) -> None:
    """It stays for people to read. A question that it answered is open again."""
    if note.change({"for_briefing": True}, for_briefing=False, for_prompt=False):
        Question.objects.filter(answer=note).update(answer=None, is_open=True)
        revocation.audit("note", note.pk, note.agent, f"{note.author} wrote it, and is disabled.")
