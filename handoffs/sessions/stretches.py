"""As much of a session as one page shows.

A stretch is found from one of its ends by the session's index, and nothing is counted. So it
costs the same wherever it lies, in a session of any size.
"""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import QuerySet
from django.urls import reverse

from fleet.models import Session
from handoffs.models import Entry
from handoffs.sessions.words import room_for

MOST_ENTRIES = 200
MOST_CHARACTERS = 160_000
REACH = 2_000  # how many entries away a call's result, or a subagent's call, is looked for
# A runtime may still edit its last few entries, so a page that follows reads them again. They are
# fewer than the longest entries that fill a stretch, or it would never get past those.
READ_AGAIN = 12


@dataclass
class Stretch:
    session: Session
    entries: list[Entry]
    since: datetime | None = None  # none, if it opens the session
    following: Entry | None = None  # the first entry of the next stretch
    is_behind: bool = False  # more has arrived than it could hold

    @property
    def until(self) -> datetime | None:
        return self.following.at if self.following else None

    @property
    def top(self) -> Entry | None:
        """Its first entry, if there are earlier ones."""
        return self.entries[0] if self.since and self.entries else None

    @property
    def bookmark(self) -> int:
        """What to give `arrived_since`, for all that is new after this."""
        latest = sorted(entry.pk for entry in self.entries)[-READ_AGAIN:]
        return latest[0] if latest else 0

    @cached_property
    def nearby(self) -> QuerySet[Entry]:
        """Its own entries, and those within reach of it."""
        nearby = self.session.entries.all()
        if not self.entries:
            return nearby.none()
        if earliest := before(self.entries[0]).values_list("at", flat=True)[REACH:].first():
            nearby = nearby.filter(at__gte=earliest)
        if latest := onward_from(self.entries[-1]).values_list("at", flat=True)[REACH:].first():
            nearby = nearby.filter(at__lte=latest)
        return nearby


def onward_from(entry: Entry) -> QuerySet[Entry]:
    entries = Entry.objects.filter(session=entry.session_id, at__gte=entry.at)
    return entries.exclude(at=entry.at, pk__lt=entry.pk).order_by("at", "pk")


def before(entry: Entry) -> QuerySet[Entry]:
    """The nearest first."""
    entries = Entry.objects.filter(session=entry.session_id, at__lte=entry.at)
    return entries.exclude(at=entry.at, pk__gte=entry.pk).order_by("-at", "-pk")


def fill(entries: QuerySet[Entry], share: float = 1) -> tuple[list[Entry], Entry | None]:
    """Those that fit into this share of a page, and the first that does not."""
    most = int(MOST_ENTRIES * share)
    room = MOST_CHARACTERS * share
    taken: list[Entry] = []
    for entry in entries[: most + 1]:
        room -= min(len(entry.text), room_for(entry))
        if room < 0 or len(taken) == most:
            return taken, entry
        taken.append(entry)
    return taken, None


def first_of(session: Session) -> Stretch:
    entries, following = fill(session.entries.all())
    return Stretch(session, entries, following=following)


def starting_at(session: Session, first: Entry) -> Stretch:
    entries, following = fill(onward_from(first))
    since = first.at if before(first).exists() else None
    return Stretch(session, entries, since, following)


def ending_before(session: Session, following: Entry | None) -> Stretch:
    """With no entry to follow it, the session's last stretch."""
    taken, earlier = fill(before(following) if following else session.entries.reverse())
    since = taken[-1].at if earlier else None
    return Stretch(session, taken[::-1], since, following)


def arrived_since(session: Session, bookmark: int, top: Entry | None) -> Stretch:
    """What is new to a page that begins at `top`.

    It goes by arrival, since a subagent's file may be read after later lines of its parent's.
    """
    on_the_page = onward_from(top) if top else session.entries.all()
    entries, left_over = fill(on_the_page.filter(pk__gte=bookmark).order_by("pk"))
    entries.sort(key=lambda entry: (entry.at, entry.pk))
    is_whole_page = not bookmark or len(entries) < READ_AGAIN
    first = top if is_whole_page else entries[0]
    since = first.at if first else None
    return Stretch(session, entries, since, is_behind=left_over is not None)


def address_of(entry: Entry) -> str:
    """The stretch around it, scrolled to it."""
    return f"{reverse('session', args=[entry.session_id])}?entry={entry.pk}#entry-{entry.pk}"
