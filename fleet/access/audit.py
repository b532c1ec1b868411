"""Reading the audit log: who did what, to what.

An entry names a send or a directive by its number, and the words are looked up when it is read.
What has no row of its own, such as a dialog or a denied command, is in the entry's `quote`.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.apps import apps
from django.db import connection
from django.db.models import Model, QuerySet, Value
from django.db.models.functions import Upper
from django.db.models.lookups import Exact

from fleet.models import Agent, AuditEntry, PurgedSecret

RECORDS = {  # by the word before the number, as in "send 12"
    "send": "fleet.Send",
    "directive": "handoffs.Directive",
    "handoff": "handoffs.Handoff",
    "snapshot": "handoffs.Snapshot",
    "workpad": "adepts.Workpad",
}
NUMBERED = re.compile(r"([a-z]+) (\d{1,12})\b")
# It hops through the index from one value to the next, where DISTINCT would read every row.
EVERY_VALUE = """
    WITH RECURSIVE found(value) AS (
        SELECT MIN({column}) FROM fleet_auditentry
        UNION ALL
        SELECT (SELECT MIN({column}) FROM fleet_auditentry WHERE {column} > value)
        FROM found WHERE value IS NOT NULL
    )
    SELECT value FROM found WHERE value IS NOT NULL
"""

Name = tuple[str, int]  # such as ("send", 12)


@dataclass(frozen=True)
class LinkedEntry:
    """An entry, with what it refers to."""

    created_at: datetime
    who: str
    what: str
    subject: str
    detail: str
    text: str
    subject_path: str
    detail_path: str


def entries(who: str = "", what: str = "", subject: str = "") -> QuerySet[AuditEntry]:
    """The latest first."""
    rows = AuditEntry.objects.order_by("-pk")
    for field, typed in {"who": who, "what": what}.items():
        if typed:
            spellings = [each for each in every(field) if each.lower() == typed.lower()]
            rows = rows.filter(**{f"{field}__in": spellings})
    return rows.filter(Exact(Upper("subject"), Upper(Value(subject)))) if subject else rows


def every(field: str) -> list[str]:
    """The values that `who` or `what` has had, to pick a filter from."""
    with connection.cursor() as database:
        database.execute(EVERY_VALUE.format(column=connection.ops.quote_name(field)))
        return [value for [value] in database.fetchall()]


def lines(found: Sequence[AuditEntry]) -> list[LinkedEntry]:
    numbers = defaultdict(set)
    for entry in found:
        for kind, number in filter(None, map(name_in, (entry.subject, entry.detail))):
            numbers[kind].add(number)
    records: dict[Name | None, Model] = {
        (kind, record.pk): record
        for kind, wanted in numbers.items()
        for record in apps.get_model(RECORDS[kind])._default_manager.filter(pk__in=wanted)
    }
    agents = Agent.objects.in_bulk([each.subject for each in found], field_name="name")
    masker = PurgedSecret.masker()  # a directive is kept word for word

    def line(entry: AuditEntry) -> LinkedEntry:
        subject = records.get(name_in(entry.subject))
        is_about_a_user = entry.what.endswith(("user", "token", "sign-in link"))
        if not subject and not is_about_a_user:  # a user may have an agent's name
            subject = agents.get(entry.subject)
        named = records.get(name_in(entry.detail))
        return LinkedEntry(
            created_at=entry.created_at,
            who=entry.who,
            what=entry.what,
            subject=entry.subject,
            detail=entry.detail,
            text=entry.quote or masker.words(getattr(named, "text", "")),
            subject_path=path_of(subject),
            detail_path=path_of(named),
        )

    return [line(entry) for entry in found]


def name_in(text: str) -> Name | None:
    opening = NUMBERED.match(text)
    if opening and opening[1] in RECORDS:
        return opening[1], int(opening[2])
    return None


def path_of(record: Model | None) -> str:
    if record and hasattr(record, "get_absolute_url"):
        return str(record.get_absolute_url())
    return ""
