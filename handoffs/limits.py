"""How much an agent may keep. Every briefing carries all of it."""

from collections.abc import Iterator, Sized
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Model, QuerySet

from fleet.errors import Problem
from fleet.models import Agent

LONGEST_TEXT = 4000
MOST_ENTRIES = 200


def checked(text: str) -> str:
    text = text.replace("\r\n", "\n").strip()
    if not 0 < len(text) <= LONGEST_TEXT:
        raise Problem("bad-text", f"Write between 1 and {LONGEST_TEXT} characters.")
    return text


def check_list(items: Sized, what: str) -> None:
    """Refuse a file's list by its length, before the database is asked anything."""
    if len(items) > MOST_ENTRIES:
        detail = f"This lists {len(items)} {what}, and the limit is {MOST_ENTRIES}. Shorten it."
        raise Problem("too-many", detail, 409)


def make_room(rows: QuerySet[Model], what: str, adding: int = 1, whose: str = "An agent") -> None:
    if adding and rows.count() + adding > MOST_ENTRIES:
        detail = f"{whose} has at most {MOST_ENTRIES} {what}. Finish or retire some first."
        raise Problem("too-many", detail, 409)


@contextmanager
def one_writer(agent: Agent) -> Iterator[None]:
    """A transaction in which what was counted of an agent's memory stays true."""
    with transaction.atomic():
        agent.lock()
        yield
