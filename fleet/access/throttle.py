"""A limit on guesses at a password or a sign-in link."""

from django.core.cache import cache

from fleet import access
from fleet.errors import Problem

MOST_FAILURES = 10
WINDOW_SECONDS = 300
THROTTLED = Problem("too-many-attempts", "Too many failed sign-ins. Wait five minutes.", 429)


def password_key(name: str) -> str:
    """Passwords are counted by name, since behind a proxy everyone has one address."""
    return f"sign-in:{access.digest(name.strip().lower())}"


def link_key(address: str) -> str:
    return f"sign-in-link:{address}"


def over_limit(key: str) -> bool:
    """Count an attempt. Call `forgive` if it succeeds."""
    cache.add(key, 0, WINDOW_SECONDS)
    return cache.incr(key) > MOST_FAILURES


def forgive(key: str) -> None:
    cache.delete(key)
