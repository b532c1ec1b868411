"""All that happened in a stretch of a session, in order: its conversation, and what we did."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from fleet import clock
from fleet.models import Send, Session
from fleet.models.base import Record
from handoffs.models import Entry, ImportedSession, Transfer
from handoffs.sessions import sent, threads
from handoffs.sessions.stretches import Stretch
from handoffs.sessions.threads import Step, Subagent

MOST_OF_A_KIND = 200
LAST_LINES_SECONDS = 60  # a session's last lines may be read after it has ended


@dataclass
class Happening:
    kind: str  # names its template, in handoffs/story/
    record: Record
    at: datetime

    @property
    def place(self) -> str:
        return threads.place_at(self.at)


class Story(NamedTuple):
    items: list[Step | Subagent | Happening]
    is_abridged: bool  # it has only the latest happenings of some kind


def story_of(stretch: Stretch, linked: Entry | None = None) -> Story:
    sends = sent.sends_near(stretch, MOST_OF_A_KIND)
    typed = sent.by_entry(stretch, sends)
    steps = threads.steps_in(stretch, linked)
    for step in steps:
        step.send = typed.get(step.entry.pk)

    session = stretch.session
    snapshots = session.snapshots.defer("raw").prefetch_related("findings")
    kinds = [
        sends_within(stretch, [send for send in sends if send not in typed.values()]),
        within(stretch, "handoff", session.handoffs.all(), lasts_until="changed_at"),
        within(stretch, "transfer", transfers_in(session), lasts_until="changed_at"),
        within(stretch, "snapshot", snapshots),
        within(stretch, "note", session.notes.all()),
    ]
    items: list[Step | Subagent | Happening] = [*threads.nested(steps, stretch.since)]
    for happenings in kinds:
        items += happenings
    is_abridged = any(len(happenings) == MOST_OF_A_KIND for happenings in kinds)
    return Story(sorted(items, key=lambda item: item.place), is_abridged)


def transfers_in(session: Session) -> QuerySet[Transfer]:
    return Transfer.objects.filter(Q(session=session) | Q(taker_session=session)).brief()


def sends_within(stretch: Stretch, sends: list[Send]) -> list[Happening]:
    happenings = [Happening("send", send, sent.moment_of(send)) for send in sends]
    return [each for each in happenings if not stretch.since or each.at >= stretch.since]


def within(
    stretch: Stretch, kind: str, rows: QuerySet[Record], lasts_until: str = "created_at"
) -> list[Happening]:
    if stretch.since:
        rows = rows.filter(**{f"{lasts_until}__gte": stretch.since})
    if stretch.until:
        rows = rows.filter(created_at__lt=stretch.until)
    latest = rows.order_by("-pk")[:MOST_OF_A_KIND]
    return [Happening(kind, record, record.created_at) for record in reversed(latest)]


def may_grow(stretch: Stretch) -> bool:
    """Whether a page that shows it should go on asking for more."""
    if stretch.following:
        return False
    ended_at = stretch.session.ended_at
    return stretch.is_behind or not ended_at or ended_at > clock.ago(LAST_LINES_SECONDS)


def line_of(session: Session) -> QuerySet[Session]:
    """The sessions that lead into one another. Each imported conversation is a line by itself."""
    sessions = session.agent.sessions.order_by("pk")
    if session.cause == ImportedSession.CAUSE:
        return sessions.filter(imported__conversation=session.imported.conversation)
    return sessions.exclude(cause=ImportedSession.CAUSE)


def predecessor(session: Session) -> Session | None:
    return line_of(session).filter(pk__lt=session.pk).last()


def successor(session: Session) -> Session | None:
    return line_of(session).filter(pk__gt=session.pk).first()
