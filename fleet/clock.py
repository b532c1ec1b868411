"""One clock for all hosts: the database's."""

import time
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db import connection
from django.utils import timezone

from fleet.moments import span as span

RESYNC_SECONDS = 60


class Reading(NamedTuple):
    moment: datetime
    taken: float  # by `time.monotonic`

    @property
    def age(self) -> float:
        return time.monotonic() - self.taken


_reading: Reading | None = None


def now() -> datetime:
    global _reading
    if connection.vendor == "sqlite":  # then there is only one host
        return timezone.now()
    if _reading is None or _reading.age > RESYNC_SECONDS:
        _reading = read_the_database_clock()
    reading = _reading  # another thread may replace it
    return reading.moment + timedelta(seconds=reading.age)


def read_the_database_clock() -> Reading:
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        [moment] = cursor.fetchone()
    return Reading(moment.astimezone(UTC), time.monotonic())


def after(seconds: float) -> datetime:
    return now() + timedelta(seconds=seconds)


def ago(seconds: float) -> datetime:
    return after(-seconds)


def age(moment: datetime) -> str:
    return span((now() - moment).total_seconds())
