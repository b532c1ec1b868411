"""How much an agent may keep. Every briefing carries all of it."""

from typing import Any

from django.db.models import QuerySet

from fleet.errors import Problem

LONGEST_TEXT = 4000
MOST_ENTRIES = 200


def checked(text: str) -> str:
    text = text.replace("\r\n", "\n").strip()
    if not 0 < len(text) <= LONGEST_TEXT:
        raise Problem("bad-text", f"Write between 1 and {LONGEST_TEXT} characters.")
    return text


def make_room(rows: QuerySet[Any], what: str) -> None:
    if rows.count() >= MOST_ENTRIES:
        detail = f"An agent has at most {MOST_ENTRIES} {what}. Finish or retire some first."
        raise Problem("too-many", detail, 409)
