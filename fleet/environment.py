"""Reading settings, from the environment or as they are kept. A bad one is refused in a line that names it.

No message quotes a URL, since a URL may hold a password.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from fleet.errors import Problem
from fleet.home import setting

USUAL_PORT = 8765
LAST_PORT = 65535
WEB_THREADS = 16  # in each web process


def bad_setting(detail: str) -> Problem:
    return Problem("bad-environment", detail)


def number(name: str, default: int, least: int = 0) -> int:
    given = setting(name).strip()
    try:
        value = int(given or default)
    except ValueError:
        detail = f"{name} must be a whole number, such as {default}, not {given!r}."
        raise bad_setting(detail) from None
    if value < least:
        raise bad_setting(f"{name} must be {least} or more, not {value}.")
    return value


def url(name: str, *schemes: str) -> str:
    """A URL with one of these schemes, or nothing if the variable is not set."""
    given = setting(name).strip()
    if not given:
        return ""
    try:
        parts = urlsplit(given)
        _ = parts.port
    except ValueError:
        detail = f"{name} has a bad host or port. In a password, write / ? # as %2F %3F %23."
        raise bad_setting(detail) from None
    if parts.scheme not in schemes or "://" not in given:
        raise bad_setting(f"{name} must be a URL that begins with {schemes[0]}://.")
    return given


def web_url(name: str) -> str:
    return url(name, "http", "https")


def is_loopback(address: str) -> bool:
    """Whether a URL leads to the machine that opens it, so that a phone cannot."""
    host = urlsplit(address).hostname or ""
    return bool(re.fullmatch(r"(.+\.)?localhost|127[\d.]+|0\.0\.0\.0|::1?", host))


def urls_in(text: str) -> list[str]:
    """Apart by spaces, lines or commas. A comma inside one, as between recipients, stays there."""
    pieces = re.split(r"\s+|[,;](?=\w+://)", text)
    urls = [piece.strip(",;\"'") for piece in pieces]
    return list(filter(None, urls))


def redis_url() -> str:
    given = url("REDIS_URL", "redis", "rediss", "redis+socket", "sentinel")
    parts = urlsplit(given)
    database = parts.path.strip("/")
    if parts.hostname and database and not database.isdecimal():
        raise bad_setting("REDIS_URL must end in the number of a database, such as /0.")
    return given


def snapshot_bytes() -> int:
    return number("FLEET_SNAPSHOT_BYTES", 1024 * 1024, least=1)


def port() -> int:
    chosen = number("FLEET_PORT", USUAL_PORT, least=1)
    if chosen > LAST_PORT:
        raise bad_setting(f"FLEET_PORT must be {LAST_PORT} or less, not {chosen}.")
    return chosen


def web_processes() -> int:
    return number("FLEET_WEB_PROCESSES", 1, least=1)


def forget_celery_variables() -> None:
    """They belong to some project of the user's, and Celery would put them above our settings."""
    for name in list(os.environ):
        if name.startswith("CELERY_"):
            del os.environ[name]


@contextmanager
def host_time_zone_kept() -> Iterator[None]:
    """Loading Django's settings exports TZ=UTC, which agents and journal files would inherit."""
    zone = os.environ.get("TZ")
    try:
        yield
    finally:
        if zone is None:
            os.environ.pop("TZ", None)
        else:
            os.environ["TZ"] = zone
        time.tzset()
