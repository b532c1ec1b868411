"""Times and time zones, as people type and read them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from fleet.errors import Problem

AGO = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?([a-z]+?)s?(?: ago)?")
UNITS = {
    **dict.fromkeys(["m", "min", "minute"], timedelta(minutes=1)),
    **dict.fromkeys(["h", "hr", "hour"], timedelta(hours=1)),
    **dict.fromkeys(["d", "day"], timedelta(days=1)),
    **dict.fromkeys(["w", "week"], timedelta(weeks=1)),
}
SPANS = ((86400, "d"), (3600, "h"), (60, "min"))
DAYS_BACK = {"today": 0, "yesterday": 1}
EXAMPLES = "30m, 24h, 7d, 2w, today, yesterday, 2026-03-01 or 2026-03-01 14:30"


def span(seconds: float) -> str:
    """A length of time in its largest unit, such as `3 min`."""
    for size, name in SPANS:
        if seconds >= size:
            return f"{int(seconds // size)} {name}"
    return f"{int(max(seconds, 0))} s"


def zone_named(name: str) -> tzinfo:
    """By its name, or by its distance from UTC. With no name, UTC."""
    name = name.strip()
    if name.upper() in ("", "UTC"):
        return UTC
    with suppress(ValueError):
        return datetime.strptime(name, "%z").tzinfo or UTC
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        detail = f"{name[:80]!r} is no known time zone. Name one such as Europe/Berlin or +01:00."
        raise Problem("bad-request", detail) from None


def start_of(day: date, zone: tzinfo | None) -> datetime:
    return datetime.combine(day, time.min, zone).astimezone(UTC)


def past_moment(text: str, now: datetime) -> datetime:
    """Days begin, and times are read, in the zone of `now`."""
    words = " ".join(text.lower().split())
    ago = AGO.fullmatch(words)
    try:
        if words in DAYS_BACK:
            moment = start_of(now.date() - timedelta(days=DAYS_BACK[words]), now.tzinfo)
        elif ago and ago[2] in UNITS:
            moment = now.astimezone(UTC) - float(ago[1]) * UNITS[ago[2]]
        else:
            moment = datetime.fromisoformat(words.upper())
            moment = moment.replace(tzinfo=moment.tzinfo or now.tzinfo).astimezone(UTC)
    except (ValueError, OverflowError):
        detail = f"{text[:80]!r} is not a time that can be read. Give one such as {EXAMPLES}."
        raise Problem("bad-request", detail) from None
    if moment > now:
        detail = f"{text[:80]!r} is in the future. Give a time that has passed."
        raise Problem("bad-request", detail)
    return moment
