"""Django's SQLite backend, with writers that wait in line."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

is_urgent = ContextVar("is_urgent", default=False)


@contextmanager
def urgently() -> Iterator[None]:
    """These writes skip the line, and try for the lock beside whoever is in front."""
    before = is_urgent.set(True)
    try:
        yield
    finally:
        is_urgent.reset(before)
