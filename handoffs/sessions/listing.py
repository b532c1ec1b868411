"""What the log finds in transcripts: sessions that have no snapshot, and entries that match."""

from datetime import date, datetime, time
from typing import Any, NamedTuple, TypeVar

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce, Left
from django.utils.timezone import get_current_timezone

from fleet.access import Caller
from fleet.models import Agent, Session
from fleet.terminal.pasting import OWN_PROMPT
from fleet.terminal.transcripts.entries import Kind
from fleet.text import one_line
from handoffs import snapshots
from handoffs.briefing import rescue_search
from handoffs.models import Entry, Snapshot
from handoffs.snapshots import names
from handoffs.transcripts import log

Dated = TypeVar("Dated", Session, Entry)
OPENING = 200  # characters
LATEST_ENTRY = Entry.objects.filter(session=OuterRef("pk")).reverse().values("at")[:1]
# A session is listed at its end, as its snapshot would be, or else at its latest words.
LISTED_AT = Coalesce("ended_at", Subquery(LATEST_ENTRY), "created_at")
# What repeats earlier words: the context that hooks add, a summary, our prompts, and a briefing's file.
IS_ECHO = (
    Q(kind__in=(Kind.NOTICE, Kind.COMPACTION), trouble="") & ~Q(text__startswith="/")
    | Q(kind=Kind.PROMPT, text__startswith=OWN_PROMPT)
    | Q(kind=Kind.RESULT, text__contains="# Briefing for ")
)


class Scope(NamedTuple):
    """Those filters of the log that a transcript can meet."""

    agent: str = ""
    repository: str = ""
    since: date | None = None
    until: date | None = None

    def narrow(self, rows: QuerySet[Dated]) -> QuerySet[Dated]:
        conditions: dict[str, Any] = {}
        if self.agent:
            conditions["agent__name"] = names.agent_named(self.agent)
        if self.repository:
            conditions["agent__repository"] = self.repository
        if self.since:
            conditions["at__gte"] = datetime.combine(self.since, time.min, get_current_timezone())
        if self.until:
            conditions["at__lte"] = datetime.combine(self.until, time.max, get_current_timezone())
        return rows.filter(**conditions)


def sessions_without_snapshot(caller: Caller, scope: Scope) -> QuerySet[Session]:
    """Those with only a transcript, and those that ended in a rescue. The latest to end first."""
    has_entries = Exists(log.visible_to(caller).filter(session=OuterRef("pk")))
    has_snapshot = Exists(Snapshot.objects.filter(session=OuterRef("pk")))
    has_rescue = Exists(rescue_search.log(caller).filter(session=OuterRef("pk")))
    sessions = Session.objects.filter(has_rescue | (~has_snapshot & has_entries))
    dated = sessions.select_related("agent").alias(at=LISTED_AT)
    return scope.narrow(dated.order_by("-at", "-pk"))


def add_openings(sessions: list[Any]) -> None:
    """Give each its `opening`: the first words of a person or of the agent."""
    spoken = Entry.objects.filter(
        Q(by_person=True) | Q(kind=Kind.ANSWER),
        session=OuterRef("pk"),
        subagent="",
        rewound=False,
        erased=Entry.Erased.NO,
    )
    first = Subquery(spoken.values(start=Left("text", 2 * OPENING))[:1])
    rows = Session.objects.filter(pk__in=[session.pk for session in sessions])
    openings = dict(rows.values_list("pk", first))
    for session in sessions:
        session.opening = one_line(openings.get(session.pk) or "", OPENING)


def keys_by_time(
    saved: QuerySet[Snapshot], sessions: QuerySet[Session], most: int
) -> QuerySet[Any]:
    """Both as one list, newest first, of which only the first `most` are sure to be there.

    So sessions that ended before that many snapshots are not looked at. `rows_for` takes a page.
    """
    for horizon in saved.values_list("saved_at", flat=True)[most : most + 1]:
        recent = Session.objects.filter(Q(ended_at=None) | Q(ended_at__gte=horizon))
        sessions = sessions.filter(pk__in=recent)
    one = saved.order_by().values(time=F("saved_at"), key=F("pk"), is_session=Value(False))
    other = sessions.order_by().values(time=LISTED_AT, key=F("pk"), is_session=Value(True))
    return one.union(other, all=True).order_by("-time", "-key")


def rows_for(keys: list[dict[str, Any]]) -> list[Snapshot | Session]:
    all_saved = Snapshot.objects.select_related("agent", "session").defer(*snapshots.BULKY)
    saved = all_saved.in_bulk([each["key"] for each in keys if not each["is_session"]])
    all_sessions = Session.objects.select_related("agent", "rescue__agent", "rescue__successor")
    dated = all_sessions.annotate(at=LISTED_AT)
    sessions = dated.in_bulk([each["key"] for each in keys if each["is_session"]])
    add_openings(list(sessions.values()))
    return [sessions[each["key"]] if each["is_session"] else saved[each["key"]] for each in keys]


def latest_of(caller: Caller, agent: Agent, most: int) -> list[Snapshot | Session]:
    sessions = sessions_without_snapshot(caller, Scope(agent.name))
    saved = snapshots.log(caller, snapshots.Filters(agent=agent.name))
    return rows_for(list(keys_by_time(saved, sessions, most)[:most]))


def entries_matching(caller: Caller, query: str, scope: Scope, among: int = 0) -> QuerySet[Entry]:
    """Newest first."""
    entries = scope.narrow(log.visible_to(caller))
    return log.matching(entries, query, among).defer("command", "edits").prefetch_related("agent")
