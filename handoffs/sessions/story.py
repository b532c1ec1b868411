"""All that happened in a stretch of a session, in order: its conversation, and what we did."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce, Left

from fleet.models import Send, Session
from fleet.models.base import Record
from fleet.terminal.transcripts import masking
from fleet.terminal.transcripts.entries import Kind
from handoffs.models import Entry, ImportedSession, Transfer
from handoffs.sessions import threads
from handoffs.sessions.stretches import Stretch
from handoffs.sessions.threads import Step, Subagent
from handoffs.tasks.recording import LONGEST_QUEUED

MOST_OF_A_KIND = 200
CLOCKS_DIFFER_BY = timedelta(seconds=2)
COMPARED = 2_000  # characters
MAY_HAVE_ARRIVED = (Send.State.SENDING, Send.State.UNCONFIRMED, Send.State.DELIVERED)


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
    session = stretch.session
    near = session.agent.sends.defer("capture").alias(at=Coalesce("entered_at", "created_at"))
    near = near.filter(at__gte=session.created_at)
    if stretch.since:  # with the sends from before it whose prompts it may hold
        near = near.filter(at__gte=stretch.since - LONGEST_QUEUED)
    if end := stretch.until or session.ended_at:
        near = near.filter(at__lt=end)
    sends: list[Send] = list(near.order_by("-at", "-pk")[:MOST_OF_A_KIND])
    sends.reverse()
    typed = sends_by_entry(stretch, sends)  # a send and its prompt are shown as one
    steps = threads.steps_in(stretch, linked)
    for step in steps:
        step.send = typed.get(step.entry.pk)

    snapshots = session.snapshots.defer("raw").prefetch_related("findings")
    transfers = Transfer.objects.filter(Q(session=session) | Q(taker_session=session)).brief()
    apart = [Happening("send", s, moment_of(s)) for s in sends if s not in typed.values()]
    kinds = [
        [each for each in apart if not stretch.since or each.at >= stretch.since],
        within(stretch, "handoff", session.handoffs.all(), lasts_until="changed_at"),
        within(stretch, "transfer", transfers, lasts_until="changed_at"),
        within(stretch, "snapshot", snapshots),
        within(stretch, "note", session.notes.all()),
    ]
    items: list[Step | Subagent | Happening] = [*threads.nested(steps, stretch.since)]
    for happenings in kinds:
        items += happenings
    is_abridged = any(len(happenings) == MOST_OF_A_KIND for happenings in kinds)
    return Story(sorted(items, key=lambda item: item.place), is_abridged)


def within(
    stretch: Stretch, kind: str, rows: QuerySet[Record], lasts_until: str = "created_at"
) -> list[Happening]:
    if stretch.since:
        rows = rows.filter(**{f"{lasts_until}__gte": stretch.since})
    if stretch.until:
        rows = rows.filter(created_at__lt=stretch.until)
    latest = rows.order_by("-pk")[:MOST_OF_A_KIND]
    return [Happening(kind, record, record.created_at) for record in reversed(latest)]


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


def moment_of(send: Send) -> datetime:
    return send.entered_at or send.created_at


def sends_by_entry(stretch: Stretch, sends: list[Send]) -> dict[int, Send]:
    """Each send takes the first prompt after it that has its words and is not yet taken."""
    entered = [send for send in sends if send.entered_at and send.state in MAY_HAVE_ARRIVED]
    if not entered:
        return {}
    # A slash command is written down as a notice.
    typed = Q(kind=Kind.PROMPT) | Q(kind=Kind.NOTICE, text__startswith="/")
    rows = stretch.nearby.filter(typed, subagent="")
    prompts = defaultdict(list)
    for pk, at, text in rows.values_list("pk", "at", Left("text", COMPARED)):
        prompts[likeness(text)].append((pk, at))
    paired: dict[int, Send] = {}
    for send in entered:
        earliest = moment_of(send) - CLOCKS_DIFFER_BY
        for pk, at in prompts[likeness(masking.fit_words(send.text))]:
            if pk not in paired and earliest <= at <= earliest + LONGEST_QUEUED:
                paired[pk] = send
                break
    return paired


def likeness(text: str) -> str:
    """A runtime respaces what is pasted into it, so spaces do not count."""
    return "".join(text[:COMPARED].split())[: COMPARED // 4]
