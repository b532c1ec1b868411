"""The log of changes, which pages, `fleet events` and every wait follow.

A change names a record and holds nobody's words: whoever cares reads the record.

sources    which rows and columns count as a change
triggers   has the database write the log
following  one reader's place in the log, and what it may see
streaming  keeps readers' responses open, with no thread for any
"""

from datetime import datetime
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import Max, Min, QuerySet

from fleet.models import Change
from fleet.prepared import prepared

BATCH = 1000
NUMBERING_LOCK = 0x666C656574  # "fleet"
# While any page is open and the fleet is busy, this runs 25 times a second.
NUMBERING = """
    WITH batch AS (SELECT id FROM fleet_change WHERE position IS NULL ORDER BY id LIMIT %s)
    UPDATE fleet_change
    SET position = id - (SELECT MIN(id) FROM batch) + 1
        + (SELECT COALESCE(MAX(position), 0) FROM fleet_change)
    WHERE id = ANY(ARRAY(SELECT id FROM batch))
"""


class LoggedChange(NamedTuple):
    cursor: int
    at: datetime
    kind: str
    agent: str | None
    record: int
    state: str


def after(cursor: int) -> list[LoggedChange]:
    """The next batch, oldest first."""
    number_new()
    return lines_of(Change.objects.filter(position__gt=cursor).order_by("position"), BATCH)


def lines_of(rows: QuerySet[Change], most: int) -> list[LoggedChange]:
    values = rows.values_list("position", "created_at", "kind", "agent__name", "record", "state")
    return list(map(LoggedChange._make, values[:most]))


def latest() -> int:
    return Change.objects.aggregate(last=Max("position"))["last"] or 0


def newest_id() -> int:
    """It moves with every change, numbered or not. It is no cursor."""
    return Change.objects.aggregate(last=Max("pk"))["last"] or 0


def reaches(cursor: int) -> bool:
    """Whether the log has all that came after a cursor. Not once it is trimmed, or restored."""
    first = Change.objects.aggregate(first=Min("position"))["first"] or 1
    return first - 1 <= cursor <= latest()


@prepared
def one_unnumbered() -> QuerySet[Change]:
    return Change.objects.filter(position=None).only("pk")[:1]


def number_new() -> None:
    """PostgreSQL commits rows out of the order of their ids, so a reader by id would skip some.

    So changes are numbered once they can be read. SQLite has one writer, and numbers its own.
    """
    if connection.vendor == "sqlite" or not one_unnumbered():
        return
    with transaction.atomic(), connection.cursor() as database:
        database.execute("SELECT pg_advisory_xact_lock(%s)", [NUMBERING_LOCK])
        database.execute(NUMBERING, [10 * BATCH])


def forget_before(cutoff: datetime) -> None:
    """The newest stays, so that the numbers go on from it."""
    number_new()
    Change.objects.filter(created_at__lt=cutoff).exclude(position=latest()).delete()
