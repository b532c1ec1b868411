"""An agent's `Trail`, kept current from its stored entries.

It is folded from the entries themselves, never from an earlier briefing, so none nests.
"""

from collections.abc import Iterable
from dataclasses import fields
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet

from fleet.models import Agent, Session
from fleet.terminal.transcripts.entries import ReadEntry
from handoffs import holdings
from handoffs.carried.trail import Trail
from handoffs.models import Entry, ImportedSession, SavedTrail
from handoffs.transcripts import storing

MOST_ENTRIES = 5_000  # that are read where nothing is saved
SAVED_EVERY = 50  # entries
PLAIN_FIELDS = [each.name for each in fields(ReadEntry) if each.name not in ("edits", "plan")]


def lived_sessions(agent: Agent) -> QuerySet[Session]:
    return agent.sessions.exclude(cause=ImportedSession.CAUSE).order_by("pk")


class Followed:
    """A trail, and how far it has got."""

    def __init__(self, agent: Agent) -> None:
        saved = SavedTrail.objects.filter(agent=agent).first()
        self.agent = agent
        self.trail = Trail(agent.worktree, saved.stored if saved else None)
        self.last_entry = saved.last_entry if saved else 0
        self.last_at: datetime | None = None
        self.unsaved = 0

        entries = agent.entries.filter(pk__gt=self.last_entry, rewound=False, erased="")
        entries = entries.exclude(session__cause=ImportedSession.CAUSE)
        if not saved and (given := holdings.last_given(agent)):  # the rest went with the work
            entries = entries.filter(stored_at__gt=given.packed_at)
        self.take_in(reversed(entries.order_by("-pk")[:MOST_ENTRIES]))

    def take_in(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if entry.pk > self.last_entry:
                plain = {name: getattr(entry, name) for name in PLAIN_FIELDS}
                plan = None if entry.plan is None else entry.plan_items
                self.trail.take_in(ReadEntry(**plain, edits=entry.file_edits, plan=plan))
                self.last_entry, self.last_at = entry.pk, entry.at
                self.unsaved += 1

    def save_if_due(self) -> None:
        if self.unsaved < SAVED_EVERY:
            return
        with transaction.atomic():
            storing.lock_entries_of(self.agent)
            values = {"last_entry": self.last_entry, "stored": self.trail.stored()}
            SavedTrail.objects.update_or_create(values, agent=self.agent)
        self.unsaved = 0


def forget(agent: Agent) -> None:
    """Some of what it was folded from has been purged, taken back or given away."""
    SavedTrail.objects.filter(agent=agent).delete()
