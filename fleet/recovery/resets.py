"""When a usage limit ends, by the message that a runtime shows."""

import re
from datetime import UTC, datetime, timedelta

from dateutil import parser, tz
from dateutil.relativedelta import relativedelta

ANNOUNCES = r"(?:try\sagain|resets?|retry|available\sagain)\s+"
AFTER_A_WHILE = re.compile(
    rf"{ANNOUNCES}(?:in|after)\s+((?:[\d.]+\s*[dhms][a-z]*[\s,]*(?:and )?)+)"
)
AMOUNT = re.compile(r"(\d+(?:\.\d+)?)\s*(ms|millis|[dhms])")
SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001, "millis": 0.001}
AT_A_TIME = re.compile(
    rf"""(?P<announces>{ANNOUNCES})(?:at\s+|on\s+)?
    (?P<tomorrow>tomorrow\s+(?:at\s+)?)?
    (?P<day>[^()·|]{{0,30}}?)
    \b(?P<time>\d{{1,2}}(?::\d\d){{0,2}}\s*[ap]m\b|\d{{1,2}}(?::\d\d){{1,2}})
    (?:\s*\((?P<zone>[\w/+-]+)\)|\s+(?P<universal>utc|gmt)\b)?
    """,
    re.IGNORECASE | re.VERBOSE,
)
CUT_TO_THE_MINUTE = timedelta(minutes=1)
JUST_PAST = timedelta(minutes=10)  # such a time is today's, and not tomorrow's
FURTHEST = timedelta(days=35)


def reset_in(message: str, said_at: datetime, zone_name: str) -> datetime | None:
    """`zone_name` is the `TZ` of the process that said it. None if the message does not tell."""
    reset: datetime | None
    if found := AFTER_A_WHILE.search(message.lower()):
        seconds = sum(float(number) * SECONDS[unit] for number, unit in AMOUNT.findall(found[1]))
        reset = said_at + timedelta(seconds=min(seconds, FURTHEST.total_seconds()))
    else:
        reset = at_a_time(message, said_at, zone_name)
    if reset and said_at - JUST_PAST < reset < said_at + FURTHEST:
        return reset
    return None


def at_a_time(message: str, said_at: datetime, zone_name: str) -> datetime | None:
    found = AT_A_TIME.search(message)
    if not found:
        return None
    # The first zone that is known. A process with no `TZ` goes by the system's.
    zones = (tz.gettz(name) for name in (found["zone"], zone_name, "/etc/localtime") if name)
    zone = UTC if found["universal"] else next(filter(None, zones), UTC)
    today = said_at.astimezone(zone).replace(hour=0, minute=0, second=0, microsecond=0)
    try:
        shown = parser.parse(f"{found['day']} {found['time']}", default=today)
    except (ValueError, OverflowError):
        return None
    if found["tomorrow"]:
        shown += timedelta(days=1)
    elif shown < said_at - JUST_PAST:
        # A message leaves out what goes without saying: the year, the week, or the day.
        if re.search(r"\d", found["day"]):
            shown += relativedelta(years=1)
        else:
            shown += timedelta(days=7 if found["day"].strip() else 1)
    return shown.astimezone(UTC) + CUT_TO_THE_MINUTE
