"""Taking the words out of entries. Their rows stay, so that nothing is read in again."""

from collections.abc import Callable, Set
from datetime import datetime
from typing import NamedTuple

from django.db import transaction

from fleet.models import Agent
from fleet.terminal.transcripts.entries import Kind
from handoffs.archive import search
from handoffs.formats import compose, structures
from handoffs.models import Entry, PurgedLines, Snapshot
from handoffs.transcripts import quotes, storing

# Each is called in a purge's transaction, for an agent whose entries have just lost words, unless
# the secret is known. Then cutting it out of every table is enough.
purge_listeners: list[Callable[[Agent], None]] = []

AT_ONCE = 500


class Quoting(NamedTuple):
    """The entries that hold lines of a snapshot."""

    ids: list[int]
    digests: Set[str]


def purge(entries: list[Entry], only_lines: Set[str] = frozenset()) -> None:
    """With `only_lines`, prompts and answers lose just those. Call it in a transaction."""
    for entry in entries:
        if only_lines and entry.kind in storing.CONVERSATION:
            storing.update(entry, {"text": quotes.without(entry.text, only_lines)})
        else:
            erase(entry)
    for agent in {entry.agent for entry in entries}:
        for listener in purge_listeners:
            listener(agent)


def erase(entry: Entry) -> None:
    Entry.objects.filter(pk=entry.pk).update(
        erased=Entry.Erased.PURGED, by_person=False, text="", command="", edits=None, plan=None
    )
    search.remove_entries([entry.pk])


def cut(entry: Entry, changes: dict[str, object]) -> None:
    """Keep the entry, with what a purge has left of it."""
    storing.lock_entries_of(entry.agent)
    entry.refresh_from_db()
    storing.update(entry, changes)


def lines_changed(text: str, change: Callable[[str], str]) -> set[str]:
    lines = [line for line in text.splitlines() if change(line) != line]
    return quotes.as_entries_have_it("\n".join(lines).encode())


def find_quoting(snapshot: Snapshot) -> Quoting:
    """It reads many entries, so call it before the transaction that purges them."""
    digests = lines_only_in(snapshot)
    if not digests:
        return Quoting([], digests)
    kept = Entry.objects.filter(erased=Entry.Erased.NO).order_by()
    ids = []
    if snapshot.agent:
        keep_out(snapshot.agent, digests)
        own = kept.filter(agent=snapshot.agent).values_list("pk", "text")
        ids += [pk for pk, text in own.iterator() if digests & quotes.digests_in(text)]
        kept = kept.exclude(agent=snapshot.agent)
    # Another agent may have been given it, but may also share a line with it by chance.
    for pk, text in kept.filter(at__gte=snapshot.saved_at).values_list("pk", "text").iterator():
        if len(digests & quotes.digests_in(text)) >= min(len(digests), 3):
            ids.append(pk)
    return Quoting(ids, digests)


def lines_only_in(snapshot: Snapshot) -> set[str]:
    """Without those of the blank forms, and those that the agent's other snapshots keep anyway."""
    digests = quotes.as_entries_have_it(bytes(snapshot.raw))
    for form in structures.FORMS:
        digests -= quotes.digests_in(compose.template(structures.form(form), ""))
    others = Snapshot.objects.filter(agent=snapshot.agent).exclude(pk=snapshot.pk)
    for raw in others.values_list("raw", flat=True).iterator(chunk_size=20):
        digests -= quotes.as_entries_have_it(bytes(raw))
    return digests


@transaction.atomic
def keep_out(agent: Agent, digests: Set[str]) -> None:
    """For what the runtime has written and we have not read yet."""
    storing.lock_entries_of(agent)
    PurgedLines.objects.create(agent=agent, digests=sorted(digests))


def expire_results(cutoff: datetime) -> None:
    old = Entry.objects.filter(kind=Kind.RESULT, erased=Entry.Erased.NO, at__lt=cutoff)
    while ids := list(old.values_list("pk", flat=True)[:AT_ONCE]):
        with transaction.atomic():
            old.filter(pk__in=ids).update(erased=Entry.Erased.EXPIRED, text="")
            search.remove_entries(ids)
