"""One clock for all hosts: the database's."""

import time
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db import connection
from django.utils import timezone

from fleet.text.moments import span

RESYNC_SECONDS = 60


class Reading(NamedTuple):
    moment: datetime
    taken: float  # by `time.monotonic`
    taken_by_wall: float  # by `time.time`

    @property
    def age(self) -> float:
        return time.monotonic() - self.taken

    @property
    def is_stale(self) -> bool:
        """The monotonic clock stands still while its host sleeps."""
        return max(self.age, time.time() - self.taken_by_wall) > RESYNC_SECONDS


_reading: Reading | None = None


def now() -> datetime:
    global _reading
    if connection.vendor == "sqlite":  # then there is only one host
        return timezone.now()
    if _reading is None or _reading.is_stale:
        _reading = read_the_database_clock()
    reading = _reading  # another thread may replace it
    return reading.moment + timedelta(seconds=reading.age)


def read_the_database_clock() -> Reading:
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        [moment] = cursor.fetchone()
    return Reading(moment.astimezone(UTC), time.monotonic(), time.time())


def after(seconds: float) -> datetime:
    return now() + timedelta(seconds=seconds)


def ago(seconds: float) -> datetime:
    return after(-seconds)


def from_host(seconds: float) -> datetime:
    """A time that this host gave, as a file's or a transcript's, on our clock."""
    return ago(time.time() - seconds)


def age(moment: datetime) -> str:
    return span((now() - moment).total_seconds())
