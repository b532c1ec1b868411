"""The log: snapshots and sessions by time, or all that matches a search."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from fleet.api.base import Request
from fleet.errors import Problem
from fleet.models import Role
from fleet.views.base import allow, paged
from handoffs.archive import search, snapshots
from handoffs.forms.archive import LogFilter
from handoffs.models import Snapshot
from handoffs.reading import listing


@allow(Role.COORDINATOR)
def log(request: Request) -> HttpResponse:
    filters = LogFilter(request.GET)
    try:
        found = searched(request, filters) if filters.chosen.get("q") else listed(request, filters)
    except Problem as problem:
        filters.add_error("q", problem.detail)
        found = {}
    return render(request, "handoffs/log.html", {"filters": filters, **found})


def listed(request: Request, filters: LogFilter) -> dict[str, Any]:
    sessions = listing.sessions_without_snapshot(request.caller, filters.scope)
    if not filters.wants_transcripts:
        sessions = sessions.none()
    page = paged(request, listing.keys_by_time(snapshots_for(request, filters), sessions))
    return {"page": page, "rows": listing.rows_for(page["items"])}


def searched(request: Request, filters: LogFilter) -> dict[str, Any]:
    """The two are listed apart, or the many entries would bury the few snapshots."""
    query = filters.chosen["q"]
    entries = listing.entries_matching(request.caller, query, filters.scope)
    if not filters.wants_transcripts:
        entries = entries.none()
    saved = paged(request, snapshots_for(request, filters))
    said = paged(request, entries)
    for snapshot in saved["items"]:
        snapshot.snippet = search.snippet_html(snapshot, query)
    for entry in said["items"]:
        entry.snippet = search.with_marks(listing.snippet_parts(entry, query))
    longer = saved if saved["next_page"] else said
    return {"page": longer, "rows": saved["items"], "hits": said["items"]}


def snapshots_for(request: Request, filters: LogFilter) -> QuerySet[Snapshot]:
    rows = snapshots.log(request.caller, **filters.of_snapshots)
    return rows if filters.wants_snapshots else rows.none()
