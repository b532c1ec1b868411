"""The bars for the chart of usage by day. Lengths are percentages of the chart."""

from datetime import date, datetime, timedelta
from typing import NamedTuple

from handoffs.formats.figures import dollars, rounded
from handoffs.transcripts.usage import UsageReport, UsageRow
from handoffs.transcripts.usage_sums import EARLIEST

FEWEST_DAYS = 7
MOST_DAYS = 366
BAR_SHARE = 0.8  # of a day's width
LEAST_HEIGHT = 1  # so that a quiet day differs from an empty one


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


def day_chart(days: UsageReport, now: datetime) -> DayChart | None:
    """It shows tokens if any have no price, since their days would look cheaper than they were."""
    today = now.date()
    by_day = {date.fromisoformat(row.key): row for row in days.items}
    shown = {day: row for day, row in by_day.items() if 0 <= (today - day).days < MOST_DAYS}
    if not shown:
        return None
    began = max(days.since, EARLIEST).astimezone(now.tzinfo).date() if days.since else min(shown)
    count = min(max((today - began).days + 1, FEWEST_DAYS), MOST_DAYS)
    first_day = today - timedelta(days=count - 1)
    day_width = 100 / count

    shows_cost = bool(days.total.cost) and not days.total.unpriced_models
    amounts = {day: amount_of(row, shows_cost) for day, row in shown.items()}
    peak = max(amounts.values())

    def bar_for(day: date) -> Bar:
        height = max(100 * amounts[day] / (peak or 1), LEAST_HEIGHT)
        x = day_width * ((day - first_day).days + (1 - BAR_SHARE) / 2)
        return Bar(day, shown[day], round(x, 2), round(100 - height, 2), round(height, 2))

    return DayChart(
        shows_cost=shows_cost,
        first_day=first_day,
        last_day=today,
        peak=dollars(peak) if shows_cost else f"{rounded(int(peak))} tokens",
        bar_width=round(day_width * BAR_SHARE, 2),
        bars=[bar_for(day) for day in shown],
    )


def amount_of(row: UsageRow, in_dollars: bool) -> float:
    if in_dollars:
        return row.cost or 0
    return row.total_tokens
