"""The timeline, and where its turns lead."""

from datetime import datetime, timedelta

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from fleet import clock
from fleet.api.base import Request
from fleet.models import Agent, Role, Turn
from fleet.terminal.transcripts.entries import Kind
from fleet.views.base import allow, paged
from fleet.views.sharing import shared_by_viewers
from fleet.views.submitting import is_htmx
from handoffs.forms.status import SHORTEST_SPAN, TimelineFilter
from handoffs.reading.stretches import address_of
from handoffs.status import activity
from handoffs.status.marks import Mark, marks_of
from handoffs.views.timeline_chart import Span, lanes_for, ticks_for

DEFAULT_SPAN = timedelta(hours=24)
MARGIN = 0.03  # of the span, before its first mark
WRITTEN_EARLY_BY = timedelta(seconds=2)  # a runtime may date a prompt before its hook


@allow(Role.COORDINATOR)
@shared_by_viewers
def timeline(request: Request) -> HttpResponse:
    filters = TimelineFilter(request.GET)
    if not filters.is_valid():  # another span would mislead
        return render(request, "handoffs/timeline.html", {"filters": filters})

    page = paged(request, filters.narrow(activity.in_teams()))
    context = {"filters": filters, "page": page, **chart_of(page["items"], filters)}
    if is_htmx(request):
        return render(request, "handoffs/parts/timeline.html", context)
    return render(request, "handoffs/timeline.html", context)


def chart_of(shown: list[Agent], filters: TimelineFilter) -> dict[str, object]:
    until = filters.chosen["until"] or clock.now()
    asked_for = filters.chosen["since"] or until - DEFAULT_SPAN
    since, marks = marks_of(shown, asked_for, until)
    is_cut = since > asked_for
    if marks and not filters.chosen["since"]:
        since = max(since, just_before(marks[0], until))
    span = Span(since, until, filters.zone)
    return {
        "span": span,
        "is_cut": is_cut,
        "lanes": lanes_for(shown, marks, span),
        "ticks": ticks_for(span),
    }


def just_before(first: Mark, until: datetime) -> datetime:
    length = until - first.began_at
    return until - max(length * (1 + MARGIN), SHORTEST_SPAN)


@allow(Role.COORDINATOR)
def turn_link(request: Request, pk: int) -> HttpResponse:
    """To the turn's place in its session, or as near to it as the transcript allows."""
    turn = get_object_or_404(Turn.objects.select_related("agent"), pk=pk)
    during = (turn.started_at - WRITTEN_EARLY_BY, turn.ended_at or clock.now())
    entry = turn.agent.entries.filter(at__range=during, subagent="", kind=Kind.PROMPT).first()
    if entry:
        return redirect(address_of(entry))
    sessions = turn.agent.sessions.filter(created_at__lte=turn.started_at)
    return redirect(sessions.order_by("created_at").last() or turn.agent)
