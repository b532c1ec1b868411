"""Cancelling the handoffs, transfers and notes of someone whose access has ended."""

from django.db import transaction

from fleet.access import revocation
from handoffs.cycle import settling as handoffs
from handoffs.memory import notes
from handoffs.models import Handoff, Note, Question, Transfer
from handoffs.transfers import settling as transfers


def cancel_all() -> None:
    """A chore, so that it shows while no worker runs. A worker asks before each step too."""
    for handoff in Handoff.objects.live().select_related("agent", "send"):
        handoffs.cancel_if_revoked(handoff)
    for transfer in Transfer.objects.live().brief():
        transfers.cancel_if_revoked(transfer)
    for note in Note.objects.filter(notes.revoked(), for_briefing=True, briefed_in=None):
        cancel_note(note)


@transaction.atomic
def cancel_note(note: Note) -> None:
    """It stays for people to read. A question that it answered is open again."""
    if note.change({"for_briefing": True}, for_briefing=False, for_prompt=False):
        Question.objects.filter(answer=note).update(answer=None, is_open=True)
        revocation.audit("note", note.pk, note.agent, f"{note.author} wrote it, and is disabled.")
