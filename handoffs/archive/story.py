"""All that happened in one session, in order."""

from typing import NamedTuple

from fleet.models import Session
from fleet.models.base import Record

MOST_OF_A_KIND = 200


class Happening(NamedTuple):
    kind: str  # names its template, in handoffs/story/
    record: Record


def story_of(session: Session) -> list[Happening]:
    sends = session.agent.sends.filter(created_at__gte=session.created_at)
    if session.ended_at:
        sends = sends.filter(created_at__lt=session.ended_at)
    records = {
        "send": sends.defer("capture"),
        "snapshot": session.snapshots.defer("raw").prefetch_related("findings"),
        "handoff": session.handoffs.all(),
        "note": session.notes.all(),
    }
    story = []
    for kind, rows in records.items():
        story += [Happening(kind, record) for record in rows[:MOST_OF_A_KIND]]
    return sorted(story, key=lambda happening: happening.record.created_at)


def predecessor(session: Session) -> Session | None:
    return session.agent.sessions.filter(pk__lt=session.pk).order_by("pk").last()


def successor(session: Session) -> Session | None:
    return session.agent.sessions.filter(pk__gt=session.pk).order_by("pk").first()
