"""Saving a draft that several people have open. Nobody replaces text that they have not seen."""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple

from django.db import transaction

from fleet import clock
from fleet.errors import Problem
from fleet.models import PurgedSecret
from fleet.text.lines import with_unix_newlines
from handoffs.models import Draft


class Wording(NamedTuple):
    """What one section holds."""

    text: str
    not_applicable: bool

    @classmethod
    def of(cls, fields: Mapping[str, str | bool], number: int) -> "Wording":
        """Section 3's text is under "3", and its N/A box under "na3"."""
        text = with_unix_newlines(str(fields.get(str(number), "")))
        return cls(text, bool(fields.get(f"na{number}")))

    @property
    def version(self) -> str:
        return hashlib.sha256(repr(tuple(self)).encode()).hexdigest()[:16]


class Edit(NamedTuple):
    number: int
    typed: Wording
    seen: str  # the version that the writer began from; if empty, whichever is stored


class Overtaken(NamedTuple):
    """Someone else has changed a section since the writer saw it."""

    stored: Wording
    is_contested: bool  # the writer has changed it too, and that is not saved


@transaction.atomic
def merge(draft: Draft, edits: list[Edit]) -> dict[int, Overtaken]:
    """Save each section that nobody else has changed meanwhile, and return the others."""
    current = Draft.objects.select_for_update().filter(pk=draft.pk).first()
    if not current:
        raise gone()
    fields = current.fields
    overtaken = {}
    masker = PurgedSecret.masker()
    for number, given, seen in edits:
        typed = given._replace(text=masker.without_purged(given.text))
        stored = Wording.of(fields, number)
        if seen in ("", stored.version) or typed == stored:
            fields[str(number)] = typed.text
            fields[f"na{number}"] = typed.not_applicable
        else:
            overtaken[number] = Overtaken(stored, is_contested=typed.version != seen)
    draft.change(fields=fields, saved_at=clock.now())
    return overtaken


def gone() -> Problem:
    detail = "This draft has been archived or discarded. Copy what you need into a new one."
    return Problem("not-found", detail, 404)
