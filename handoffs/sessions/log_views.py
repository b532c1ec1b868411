"""The log: snapshots and sessions by time, or all that matches a search."""

from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from fleet.errors import Problem
from fleet.models import Role
from fleet.web.api import PAGE_SIZE, Request
from fleet.web.pages import allow, page_number, paged
from handoffs import snapshots
from handoffs.models import Snapshot
from handoffs.sessions import listing
from handoffs.sessions.log_forms import LogFilter
from handoffs.snapshots import search

MOST_COUNTED = 1000  # counting further would slow a page that is polled


class Total(NamedTuple):
    number: int
    one: str
    many: str

    @classmethod
    def of(cls, rows: QuerySet[Any], one: str, many: str) -> "Total":
        return cls(rows.order_by()[: MOST_COUNTED + 1].count(), one, many)

    def __str__(self) -> str:
        if self.number > MOST_COUNTED:
            return f"over {MOST_COUNTED:,} {self.many}"
        return f"{self.number:,} {self.one if self.number == 1 else self.many}"


@allow(Role.COORDINATOR)
def log(request: Request) -> HttpResponse:
    filters = LogFilter(request.GET)
    try:
        found = matching(request, filters)
    except Problem as problem:
        filters.add_error("q", problem.detail)
        found = {}
    context = {"filters": filters, "against": filters.chosen.get("against"), **found}
    return render(request, "handoffs/log.html", context)


def matching(request: Request, filters: LogFilter) -> dict[str, Any]:
    if not filters.is_valid():  # rows for another question would mislead
        return {}
    if filters.chosen["q"]:
        return searched(request, filters)
    return listed(request, filters)


def listed(request: Request, filters: LogFilter) -> dict[str, Any]:
    sessions = listing.sessions_without_snapshot(request.caller, filters.scope)
    if not filters.wants_transcripts:
        sessions = sessions.none()
    saved = snapshots_for(request, filters)
    through_this_page = page_number(request) * PAGE_SIZE + 1
    page = paged(request, listing.keys_by_time(saved, sessions, through_this_page))
    totals = [
        Total.of(saved, "snapshot", "snapshots"),
        Total.of(sessions, "session with no snapshot", "sessions with no snapshot"),
    ]
    return {"page": page, "rows": listing.rows_for(page["items"]), "totals": totals}


def searched(request: Request, filters: LogFilter) -> dict[str, Any]:
    """The two are listed apart, or the many entries would bury the few snapshots."""
    query = filters.chosen["q"]
    entries = listing.entries_matching(request.caller, query, filters.scope)
    if not filters.wants_transcripts:
        entries = entries.none()
    documents = snapshots_for(request, filters)
    totals = [
        Total.of(documents, "snapshot", "snapshots"),
        Total.of(entries, "entry in a transcript", "entries in transcripts"),
    ]
    saved = paged(request, documents)
    said = paged(request, entries)
    for snapshot in saved["items"]:
        snapshot.snippet = search.snippet_html(snapshot, query)
    for entry in said["items"]:
        entry.snippet = search.with_marks(listing.snippet_parts(entry, query))
    longer = saved if saved["next_page"] else said
    return {"page": longer, "rows": saved["items"], "hits": said["items"], "totals": totals}


def snapshots_for(request: Request, filters: LogFilter) -> QuerySet[Snapshot]:
    rows = snapshots.log(request.caller, **filters.of_snapshots)
    return rows if filters.wants_snapshots else rows.none()
