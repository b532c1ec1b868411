"""A session's page, the links to its entries, and the log of snapshots and sessions."""

from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from fleet import clock
from fleet.errors import Problem
from fleet.models import Role, Session
from fleet.text import inert
from fleet.web.api import PAGE_SIZE, Request
from fleet.web.pages import allow, page_number, paged
from fleet.web.submitting import is_htmx, submit
from handoffs import purge, snapshots
from handoffs.domains import work
from handoffs.memory.note_forms import AddNote
from handoffs.models import Entry
from handoffs.sessions import endings, listing, story
from handoffs.sessions.forms import LogFilter, PurgeEntry, WhichStretch
from handoffs.sessions.stretches import address_of
from handoffs.sessions.words import Words
from handoffs.snapshots import search
from handoffs.snapshots.forms import MarkReviewed

MOST_COUNTED = 1000  # counting further would slow a page that is polled
LAST_LINES_SECONDS = 60  # a session's last lines may be read after it has ended


@allow(Role.COORDINATOR, "GET", "POST")
def session_page(request: Request, pk: int) -> HttpResponse:
    session = get_object_or_404(Session.objects.select_related("agent"), pk=pk)
    if "reviewed" in request.POST:
        return submit(request, MarkReviewed, session)
    if request.method == "POST":
        return submit(request, AddNote, session)

    which = WhichStretch(session, request.GET)
    stretch, successor = which.stretch(), story.successor(session)
    is_live = not session.ended_at or session.ended_at > clock.ago(LAST_LINES_SECONDS)
    context = {
        "session": session,
        "which": which,
        "stretch": stretch,
        "story": story.story_of(stretch, linked=which.chosen.get("entry")),
        "follows": not stretch.following and (stretch.is_behind or is_live),
        "has_journals": work.has_journals(session.agent),
        "may_purge": request.caller.role == Role.OPERATOR,
        "successor": successor,
    }
    if is_htmx(request):
        return render(request, "handoffs/story/story.html", context)
    context["predecessor"] = story.predecessor(session)
    context["ending"] = endings.ending_of(session, successor)
    return render(request, "handoffs/session.html", context)


@allow(Role.COORDINATOR)
def entry_link(request: Request, pk: int) -> HttpResponse:
    """An entry's lasting address. To a page that shows it shortened, it gives the whole."""
    entry = get_object_or_404(Entry, pk=pk)
    if is_htmx(request):
        return render(request, "handoffs/story/words.html", {"words": Words(entry, whole=True)})
    return redirect(address_of(entry))


@allow(Role.OPERATOR, "GET", "POST")
def purge_entry(request: Request, pk: int) -> HttpResponse:
    entry = get_object_or_404(Entry, pk=pk)
    if request.method == "POST":
        return submit(request, PurgeEntry, entry)
    context = {"entry": entry, "words": Words(entry), "plan": purge.plan(entry)}
    return render(request, "handoffs/purge_entry.html", context)


class Total(NamedTuple):
    number: int
    one: str
    many: str

    @classmethod
    def of(cls, rows: QuerySet[Any], one: str, many: str) -> "Total":
        return cls(rows[: MOST_COUNTED + 1].count(), one, many)

    def __str__(self) -> str:
        if self.number > MOST_COUNTED:
            return f"over {MOST_COUNTED:,} {self.many}"
        return f"{self.number:,} {self.one if self.number == 1 else self.many}"


@allow(Role.COORDINATOR)
def log(request: Request) -> HttpResponse:
    filters = LogFilter(request.GET)
    context = {"filters": filters, "against": filters.chosen.get("against")}
    if filters.is_valid():  # rows for another question would mislead
        try:
            with timezone.override(filters.chosen["tz"]):  # in which its days begin
                context |= matching(request, filters.chosen)
        except Problem as problem:
            filters.add_error("q", problem.detail)
    return render(request, "handoffs/log.html", context)


def matching(request: Request, chosen: dict[str, Any]) -> dict[str, Any]:
    query = chosen["q"]
    scope = listing.Scope(**{name: chosen[name] for name in listing.Scope._fields})
    filters = snapshots.Filters(**{name: chosen[name] for name in snapshots.Filters._fields})
    saved = snapshots.log(request.caller, filters)
    if chosen["kind"] == "transcripts":
        saved = saved.none()
    # Only a snapshot has an action or a format.
    only_snapshots = chosen["action"] or chosen["format"] or chosen["kind"] == "snapshots"
    totals = [Total.of(saved, "snapshot", "snapshots")]

    if not query:
        sessions = listing.sessions_without_snapshot(request.caller, scope)
        if only_snapshots:
            sessions = sessions.none()
        through_this_page = page_number(request) * PAGE_SIZE + 1
        page = paged(request, listing.keys_by_time(saved, sessions, through_this_page))
        totals.append(
            Total.of(sessions.order_by(), "session with no snapshot", "sessions with no snapshot")
        )
        return {"page": page, "rows": listing.rows_for(page["items"]), "totals": totals}

    # The two are listed apart, or the many entries would bury the few snapshots.
    entries = listing.entries_matching(request.caller, query, scope)
    counted = listing.entries_matching(request.caller, query, scope, among=MOST_COUNTED)
    if only_snapshots:
        entries = counted = entries.none()
    totals.append(Total.of(entries, "entry in a transcript", "entries in transcripts"))
    written = paged(request, saved)
    said = paged(request, entries.exclude(listing.IS_ECHO))
    echoes = paged(request, counted.filter(listing.IS_ECHO))
    for snapshot in written["items"]:
        snapshot.snippet = search.with_marks(search.snippet_parts(snapshot, query))
    for entry in [*said["items"], *echoes["items"]]:
        entry.snippet = search.with_marks(search.around_first_match(inert(entry.text), query))
    return {
        "page": next((each for each in (written, echoes) if each["next_page"]), said),
        "rows": written["items"],
        "hits": said["items"],
        "echoes": echoes["items"],
        "totals": totals,
    }
