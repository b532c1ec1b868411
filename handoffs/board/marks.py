"""What happened to some agents in a span of time: turns, waits, stops and changes of context."""

from collections import defaultdict, deque
from collections.abc import Iterator
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from django.db.models import Q

from fleet.models import Agent, Episode, Session, Turn
from handoffs.models import Handoff, Transfer

MOST_OF_A_KIND = 20_000
NEVER = datetime.max.replace(tzinfo=UTC)


class Shape(StrEnum):
    WORK = "work"
    WAIT = "wait"
    QUESTION = "question"
    STOP = "stop"
    UNWATCHED = "unwatched"
    HANDOFF = "handoff"
    UNPLANNED = "unplanned"
    GAVE = "gave"
    TOOK = "took"


class Mark(NamedTuple):
    agent: int
    shape: Shape
    began_at: datetime
    ended_at: datetime | None  # None while it lasts
    name: str
    route: str  # of the page of the record that `pk` names
    pk: int


# Any other episode is a stop. An agent may work on while its question is open, so that is no wait.
SHAPES: dict[str, Shape] = {
    Episode.Kind.DIALOG: Shape.WAIT,
    Episode.Kind.LIMIT: Shape.WAIT,
    Episode.Kind.SEND: Shape.WAIT,
    Episode.Kind.HANDOFF: Shape.WAIT,
    Episode.Kind.QUESTION: Shape.QUESTION,
    Episode.Kind.BLIND: Shape.UNWATCHED,
    Episode.Kind.UNPROTECTED: Shape.UNWATCHED,
}


def marks_of(shown: list[Agent], since: datetime, until: datetime) -> tuple[datetime, list[Mark]]:
    """With where they begin: after `since`, if there are too many to go back that far."""
    marks = []
    for source in (turns, episodes, handoffs, unplanned_ends, transfers):
        newest_first = list(source(shown, since, until))
        if len(newest_first) >= MOST_OF_A_KIND:
            since = max(since, newest_first[-1].began_at)
        marks += newest_first
    marks.sort(key=lambda mark: mark.began_at)
    others = [mark for mark in marks if mark.shape != Shape.WORK]
    work = [mark for mark in work_between_dialogs(marks) if mark.began_at < until]
    in_span = [mark for mark in work + others if (mark.ended_at or NEVER) >= since]
    return since, sorted(in_span, key=lambda mark: mark.began_at)


def work_between_dialogs(oldest_first: list[Mark]) -> Iterator[Mark]:
    """The turns, in pieces: a turn stays open while its agent waits at a dialog."""
    dialogs_of: dict[int, deque[Mark]] = defaultdict(deque)
    for mark in oldest_first:
        if mark.name == Episode.Kind.DIALOG:
            dialogs_of[mark.agent].append(mark)

    for turn in (mark for mark in oldest_first if mark.shape == Shape.WORK):
        dialogs = dialogs_of[turn.agent]
        began_at, ended_at = turn.began_at, turn.ended_at or NEVER
        while dialogs and dialogs[0].began_at < ended_at:
            opened_at, closed_at = dialogs[0].began_at, dialogs[0].ended_at or NEVER
            if began_at < opened_at:
                yield turn._replace(began_at=began_at, ended_at=opened_at)
            if closed_at >= ended_at:
                break  # it takes the rest of this turn, and may reach into the next
            began_at = max(began_at, closed_at)
            dialogs.popleft()
        else:
            yield turn._replace(began_at=began_at)


def turns(shown: list[Agent], since: datetime, until: datetime) -> Iterator[Mark]:
    rows = Turn.objects.filter(agent__in=shown, started_at__lt=until).exclude(ended_at__lt=since)
    columns = rows.reverse().values_list("pk", "agent", "started_at", "ended_at")
    for pk, agent, started_at, ended_at in columns[:MOST_OF_A_KIND]:
        yield Mark(agent, Shape.WORK, started_at, ended_at, "turn", "turn", pk)


def episodes(shown: list[Agent], since: datetime, until: datetime) -> Iterator[Mark]:
    standing = set(Episode.left_standing().filter(agent__in=shown).values_list("pk", flat=True))
    in_span = ~Q(resolved_at__lt=since) | Q(pk__in=standing)
    rows = Episode.objects.filter(in_span, agent__in=shown, since__lt=until)
    columns = rows.order_by("-since").values_list("pk", "agent", "kind", "since", "resolved_at")
    for pk, agent, kind, began_at, resolved_at in columns[:MOST_OF_A_KIND]:
        ended_at = None if pk in standing else resolved_at
        yield Mark(agent, SHAPES.get(kind, Shape.STOP), began_at, ended_at, kind, "episode", pk)


def handoffs(shown: list[Agent], since: datetime, until: datetime) -> Iterator[Mark]:
    own = Handoff.objects.filter(agent__in=shown, transfer=None)
    rows = own.filter(created_at__range=(since, until))
    columns = rows.order_by("-created_at").values_list(
        "pk", "agent", "action", "state", "created_at"
    )
    for pk, agent, action, state, at in columns[:MOST_OF_A_KIND]:
        yield Mark(agent, Shape.HANDOFF, at, at, f"{action} handoff, {state}", "handoff", pk)


def unplanned_ends(shown: list[Agent], since: datetime, until: datetime) -> Iterator[Mark]:
    names = {Session.UNPLANNED: "compacted by itself", "cleared": "cleared with no snapshot"}
    rows = Session.objects.filter(
        agent__in=shown, cause__in=names, created_at__range=(since, until)
    )
    columns = rows.order_by("-created_at").values_list("pk", "agent", "cause", "created_at")
    for pk, agent, cause, at in columns[:MOST_OF_A_KIND]:
        yield Mark(agent, Shape.UNPLANNED, at, at, names[cause], "session", pk)


def transfers(shown: list[Agent], since: datetime, until: datetime) -> Iterator[Mark]:
    """Those by which work changed hands, on the rows of both agents."""
    involving = Transfer.objects.brief().filter(Q(giver__in=shown) | Q(taker__in=shown))
    rows = involving.filter(handed_at__range=(since, until)).select_related("spool")
    for transfer in rows.order_by("-handed_at")[:MOST_OF_A_KIND]:
        at = transfer.handed_at
        assert at
        if transfer.taker in shown:
            took = f"took work from {transfer.source}"
            yield Mark(transfer.taker_id, Shape.TOOK, at, at, took, "transfer", transfer.pk)
        if (giver := transfer.giver_of_work) and giver in shown:
            gave = f"gave its work to {transfer.taker}"
            yield Mark(giver.pk, Shape.GAVE, at, at, gave, "transfer", transfer.pk)
