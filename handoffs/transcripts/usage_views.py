"""The page of tokens and their cost."""

from django.http import HttpResponse
from django.shortcuts import render

from fleet import clock
from fleet.models import Role
from fleet.web.api import Request
from fleet.web.pages import allow
from handoffs.transcripts import usage
from handoffs.transcripts.usage import By
from handoffs.transcripts.usage_chart import day_chart
from handoffs.transcripts.usage_forms import UsageFilter

DEFAULTS = {"since": "30d", "tz": "UTC"}
MOST_ROWS = 400


@allow(Role.COORDINATOR)
def usage_page(request: Request) -> HttpResponse:
    filters = UsageFilter(DEFAULTS | request.GET.dict())
    if not filters.is_valid():  # figures for another question would mislead
        return render(request, "handoffs/usage.html", {"filters": filters})

    chosen = filters.chosen
    replies = usage.visible_to(request.caller, chosen["agent"])
    since = chosen["since"]
    zone = chosen["tz"]
    days = usage.report(replies, By.DAY, since, zone)
    if chosen["by"] == By.DAY:
        report = days
        rows = days.items[::-1]
    else:
        report = usage.report(replies, chosen["by"], since, zone)
        rows = report.items
    context = {
        "filters": filters,
        "report": report,
        "rows": rows[:MOST_ROWS],
        "chart": day_chart(days, clock.now().astimezone(zone)),
    }
    return render(request, "handoffs/usage.html", context)
