"""A program that asks genai-prices about models: names in, as JSON, and their listings out.

The library's data takes over 20 MB, which a process never gives back, so no service imports this.
"""

import json
import re
import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, StartDateConstraint, TieredPrices

CATALOGUE = "openrouter"  # it lists the windows of some models whose makers' entries do not
TIME_OF_DAY = time(12, tzinfo=UTC)  # for the few prices that change by the hour
LONG_WINDOW = "[1m]"  # after a name, it asks for a window of a million tokens
ON_BEDROCK = re.compile(r"([a-z-]{2,8}\.)?(anthropic|openai)\.")  # a region, and the maker
VERSION = re.compile(r"-v\d{1,3}(:\d{1,3})?$")


def listing_of(name: str) -> dict[str, object]:
    found = find_by_any_name(name.removesuffix(LONG_WINDOW))
    if not found:
        return {"window": None, "rates": []}
    maker, model = found
    window = 1_000_000 if name.endswith(LONG_WINDOW) else model.context_window
    if not window:
        listed = find(f"{maker}/{model.id}", CATALOGUE)
        window = listed[1].context_window if listed else None
    return {"window": window, "rates": rates_of(model)}


def find_by_any_name(name: str) -> tuple[str, ModelInfo] | None:
    """Gateways put a path before it. Bedrock has names and prices of its own."""
    last = name.rpartition("/")[2]
    prefix = ON_BEDROCK.match(last)
    if prefix:
        return find(last, "aws") or find(VERSION.sub("", last[prefix.end() :]))
    return find(name) or find(last)


def find(name: str, provider_id: str | None = None) -> tuple[str, ModelInfo] | None:
    try:
        provider, model = get_snapshot().find_provider_model(name, None, provider_id, None)
    except LookupError:
        return None
    return provider.id, model


def rates_of(model: ModelInfo) -> list[dict[str, object]]:
    """One for each tier in each period. Of those that apply to a reply, the first counts."""
    periods = [] if isinstance(model.prices, ModelPrice) else model.prices
    constraints = [period.constraint for period in periods]
    days = {each.start_date for each in constraints if isinstance(each, StartDateConstraint)}
    rates: list[dict[str, object]] = []
    for day in [*sorted(days, reverse=True), None]:
        prices = model.get_prices(datetime.combine(day or date.min, TIME_OF_DAY))
        by_kind = {"input": prices.input_mtok, "output": prices.output_mtok}
        cached = {"cache_read": prices.cache_read_mtok, "cache_write": prices.cache_write_mtok}
        for kind, price in cached.items():  # with no price of their own, they cost what input does
            by_kind[kind] = prices.input_mtok if price is None else price
        by_kind["cache_write_hour"] = prices.cache_write_1h_mtok or by_kind["cache_write"]
        tiered = [price for price in by_kind.values() if isinstance(price, TieredPrices)]
        starts = {tier.start for price in tiered for tier in price.tiers}
        for above in [*sorted(starts, reverse=True), None]:
            dollars = {kind: float(price_in_tier(p, above or 0)) for kind, p in by_kind.items()}
            rates.append({"since": day.isoformat() if day else None, "above": above, **dollars})
    return rates


def price_in_tier(price: Decimal | TieredPrices | None, start: int) -> Decimal:
    if not isinstance(price, TieredPrices):
        return price or Decimal(0)
    reached = [tier.price for tier in price.tiers if tier.start <= start]
    return reached[-1] if reached else price.base


if __name__ == "__main__":
    json.dump({name: listing_of(name) for name in json.load(sys.stdin)}, sys.stdout)
