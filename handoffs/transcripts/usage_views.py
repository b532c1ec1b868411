"""The page of quota, tokens and their cost. The lengths in its chart by day are percentages."""

from datetime import date, datetime, timedelta
from typing import NamedTuple

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import urlencode

from fleet import clock
from fleet.models import Role
from fleet.quota import showing
from fleet.web.api import Request
from fleet.web.pages import allow
from handoffs.formats.figures import dollars, rounded
from handoffs.transcripts import usage
from handoffs.transcripts.usage import By, UsageReport, UsageRow
from handoffs.transcripts.usage_forms import UsageFilter
from handoffs.transcripts.usage_sums import EARLIEST

DEFAULTS = {"since": "30d", "tz": "UTC"}
MOST_ROWS = 400
FEWEST_DAYS = 7
MOST_DAYS = 366
BAR_SHARE = 0.8  # of a day's width
LEAST_HEIGHT = 1  # so that a quiet day differs from an empty one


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
    has_older = since is not None and replies.filter(at__lt=since).exists()
    if has_older and not days.items and "since" not in request.GET:  # as after an import
        return redirect(f"{request.path}?{urlencode(request.GET.dict() | {'since': ''})}")
    is_by_day = chosen["by"] == By.DAY
    report = days if is_by_day else usage.report(replies, chosen["by"], since, zone)
    rows = report.items[::-1] if is_by_day else report.items
    context = {
        "filters": filters,
        "accounts": showing.present(chosen["agent"]),
        "earlier": showing.earlier(chosen["agent"]),
        "report": report,
        "has_older": has_older,
        "rows": rows[:MOST_ROWS],
        "chart": day_chart(days, clock.now().astimezone(zone)),
    }
    return render(request, "handoffs/usage.html", context)


class Bar(NamedTuple):
    day: date
    used: UsageRow
    x: float
    y: float
    height: float


class DayChart(NamedTuple):
    shows_cost: bool
    first_day: date
    last_day: date
    peak: str
    bar_width: float
    bars: list[Bar]
    days_left_out: int  # that have usage, and lie beyond its ends


def day_chart(days: UsageReport, now: datetime) -> DayChart | None:
    """It shows tokens if any have no price, since their days would look cheaper than they were."""
    today = now.date()
    by_day = {date.fromisoformat(row.key): row for row in days.items}
    latest = max((day for day in by_day if day <= today), default=None)
    if not latest:
        return None
    last_day = today if (today - latest).days < MOST_DAYS else latest
    shown = {day: row for day, row in by_day.items() if 0 <= (last_day - day).days < MOST_DAYS}
    began = max(days.since, EARLIEST).astimezone(now.tzinfo).date() if days.since else min(shown)
    count = min(max((last_day - began).days + 1, FEWEST_DAYS), MOST_DAYS)
    first_day = last_day - timedelta(days=count - 1)
    day_width = 100 / count

    shows_cost = bool(days.total.cost) and not days.total.unpriced_models
    amounts = {d: (row.cost or 0) if shows_cost else row.total_tokens for d, row in shown.items()}
    peak = max(amounts.values())

    bars = []
    for day, row in shown.items():
        height = max(100 * amounts[day] / (peak or 1), LEAST_HEIGHT)
        x = day_width * ((day - first_day).days + (1 - BAR_SHARE) / 2)
        bars.append(Bar(day, row, round(x, 2), round(100 - height, 2), round(height, 2)))

    return DayChart(
        shows_cost=shows_cost,
        first_day=first_day,
        last_day=last_day,
        peak=dollars(peak) if shows_cost else f"{rounded(int(peak))} tokens",
        bar_width=round(day_width * BAR_SHARE, 2),
        bars=bars,
        days_left_out=len(by_day) - len(shown),
    )
