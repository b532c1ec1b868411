"""Adding up model replies in the database, in groups that each have one price."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

from django.db.models import Case, F, Min, QuerySet, Sum, When
from django.db.models.lookups import GreaterThan

from fleet.terminal.transcripts.entries import Tokens
from fleet.text.moments import start_of
from handoffs.models import ModelReply
from handoffs.transcripts import prices

# A damaged file may hold any date, and Python's calendar ends.
EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
LATEST = datetime(9000, 1, 1, tzinfo=UTC)
SUMMED = ("calls", "cache_write_hour", "input", "output", "cache_read", "cache_write")


class Subtotal(NamedTuple):
    value: int | str  # of the column that was asked for
    began_at: datetime
    model: str
    replies: int
    tokens: Tokens
    cost: float | None


def subtotals(
    replies: QuerySet[ModelReply],
    column: str,
    since: datetime | None = None,
    days_in: tzinfo | None = None,
) -> list[Subtotal]:
    """Given a zone as `days_in`, none reaches across a midnight there."""
    found = list(priced_as_listed(replies, column, since, days_in))
    if prices.look_up(each.model for each in found):
        return list(priced_as_listed(replies, column, since, days_in))
    return found


def priced_as_listed(
    replies: QuerySet[ModelReply], column: str, since: datetime | None, days_in: tzinfo | None
) -> Iterator[Subtotal]:
    price_lists = prices.price_lists()
    rates = [rate for price_list in price_lists.values() for rate in price_list]
    price_changes = {rate.began_at for rate in rates if rate.began_at}
    # The start of the highest tier, of any model, that a reply's prompt reaches into
    starts = sorted({rate.above for rate in rates if rate.above}, reverse=True)
    prompt = F("input") + F("cache_read") + F("cache_write")
    tiers = [When(GreaterThan(prompt, above * F("calls")), then=above) for above in starts]
    reached = Case(*tiers, default=0)
    sums = replies.values_list(column, "model", reached).annotate(*(Sum(name) for name in SUMMED))
    for start, end in spans(replies, since or EARLIEST, price_changes, days_in):
        for value, model, tier, *figures in sums.filter(at__gte=start, at__lt=end):
            count, kept_an_hour, *counts = map(int, figures)
            tokens = Tokens(*counts)
            listed = price_lists.get(model, [])
            in_force = (rate for rate in listed if not rate.began_at or rate.began_at <= start)
            rate = next((rate for rate in in_force if (rate.above or 0) <= tier), None)
            cost = rate.cost_of(tokens, kept_an_hour) if rate else None
            yield Subtotal(value, start, model, count, tokens, cost)


def spans(
    replies: QuerySet[ModelReply],
    since: datetime,
    price_changes: set[datetime],
    days_in: tzinfo | None,
) -> Iterator[tuple[datetime, datetime]]:
    """Each begins at a reply, so that empty days cost nothing.

    SQLite would convert every reply's time in Python, were it asked to group by local day.
    """
    end = max(since, EARLIEST)
    while start := replies.filter(at__gte=end, at__lt=LATEST).aggregate(at=Min("at"))["at"]:
        ends = [change for change in price_changes if change > start]
        if days_in:
            next_day = start.astimezone(days_in).date() + timedelta(days=1)
            ends.append(start_of(next_day, days_in))
        end = min((each for each in ends if each > start), default=LATEST)
        yield start, end
