"""Taking the words out of entries. Their rows stay, so that nothing is read in again."""

from collections.abc import Callable
from datetime import datetime

from django.db import transaction

from fleet.models import Agent
from fleet.terminal.transcripts.entries import Kind
from handoffs.models import Entry, PurgedLines
from handoffs.snapshots import search
from handoffs.transcripts import quotes, storing

AT_ONCE = 500


def erase(entry: Entry) -> None:
    storing.lock_entries_of(entry.agent)
    Entry.objects.filter(pk=entry.pk).update(
        erased=Entry.Erased.PURGED,
        by_person=False,
        text="",
        about="",
        command="",
        edits=None,
        plan=None,
    )
    search.remove_entries([entry.pk])


def cut(entry: Entry, changes: dict[str, object]) -> None:
    """Keep the entry, with what a purge has left of it."""
    storing.lock_entries_of(entry.agent)
    entry.refresh_from_db()
    storing.update(entry, changes)


def keep_out(agent: Agent, text: str, change: Callable[[str], str]) -> None:
    """The lines that a purge changes, from what the runtime has written and we have not read."""
    lines = "\n".join(line for line in text.splitlines() if change(line) != line)
    digests = quotes.as_entries_have_them(lines)
    with transaction.atomic():
        storing.lock_entries_of(agent)
        PurgedLines.objects.create(agent=agent, digests=sorted(digests))


def expire_results(cutoff: datetime) -> None:
    old = Entry.objects.filter(kind=Kind.RESULT, erased=Entry.Erased.NO, stored_at__lt=cutoff)
    while ids := list(old.order_by().values_list("pk", flat=True)[:AT_ONCE]):
        with transaction.atomic():
            old.filter(pk__in=ids).update(erased=Entry.Erased.EXPIRED, text="")
            search.remove_entries(ids)
