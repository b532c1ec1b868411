"""One clock for all hosts: the database's."""

import time
from datetime import UTC, datetime, timedelta

from django.db import connection
from django.utils import timezone

RESYNC_SECONDS = 60
_reading: tuple[datetime, float] | None = None


def now() -> datetime:
    global _reading
    if connection.vendor == "sqlite":  # then there is only one host
        return timezone.now()
    if _reading is None or time.monotonic() - _reading[1] > RESYNC_SECONDS:
        with connection.cursor() as cursor:
            cursor.execute("SELECT clock_timestamp()")
            _reading = cursor.fetchone()[0].astimezone(UTC), time.monotonic()
    moment, at = _reading
    return moment + timedelta(seconds=time.monotonic() - at)


def after(seconds: float) -> datetime:
    return now() + timedelta(seconds=seconds)


def ago(seconds: float) -> datetime:
    return after(-seconds)


def span(seconds: float) -> str:
    """A length of time in its largest unit, such as `3 min`."""
    units = ((86400, "d"), (3600, "h"), (60, "min"))
    size, name = next((unit for unit in units if seconds >= unit[0]), (1, "s"))
    return f"{int(max(seconds, 0) // size)} {name}"


def age(moment: datetime) -> str:
    return span((now() - moment).total_seconds())
