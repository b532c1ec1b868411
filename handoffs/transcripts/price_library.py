"""A program that asks genai-prices about models: names in, as JSON, and their listings out.

The library's data takes over 20 MB, which a process never gives back, so no service imports this.
"""

import json
import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, StartDateConstraint, TieredPrices

CATALOGUE = "openrouter"  # it lists the windows of some models whose makers' entries do not
TIME_OF_DAY = time(12, tzinfo=UTC)  # for the few prices that change by the hour


def listing_of(name: str) -> dict[str, object]:
    found = find(name)
    if not found:
        return {"window": None, "rates": []}
    maker, model = found
    return {"window": window_of(maker, model), "rates": rates_of(model)}


def find(name: str, provider_id: str | None = None) -> tuple[str, ModelInfo] | None:
    try:
        provider, model = get_snapshot().find_provider_model(name, None, provider_id, None)
    except LookupError:
        return None
    return provider.id, model


def window_of(maker: str, model: ModelInfo) -> int | None:
    if model.context_window:
        return model.context_window
    found = find(f"{maker}/{model.id}", CATALOGUE)
    return found[1].context_window if found else None


def rates_of(model: ModelInfo) -> list[dict[str, object]]:
    """One for each tier in each period. Of those that apply to a reply, the first counts."""
    rates: list[dict[str, object]] = []
    for day in [*days_of_change(model), None]:
        prices = model.get_prices(datetime.combine(day or date.min, TIME_OF_DAY))
        for above in [*tier_starts(prices), None]:
            since = day.isoformat() if day else None
            rates.append({"since": since, "above": above, **dollars_in_tier(prices, above or 0)})
    return rates


def days_of_change(model: ModelInfo) -> list[date]:
    if isinstance(model.prices, ModelPrice):
        return []
    constraints = [each.constraint for each in model.prices]
    days = {each.start_date for each in constraints if isinstance(each, StartDateConstraint)}
    return sorted(days, reverse=True)


def by_kind(prices: ModelPrice) -> dict[str, Decimal | TieredPrices | None]:
    """Cached tokens with no price of their own cost what other input does."""
    cached = {"cache_read": prices.cache_read_mtok, "cache_write": prices.cache_write_mtok}
    for kind, price in cached.items():
        if price is None:
            cached[kind] = prices.input_mtok
    return {"input": prices.input_mtok, "output": prices.output_mtok, **cached}


def tier_starts(prices: ModelPrice) -> list[int]:
    tiered = [price for price in by_kind(prices).values() if isinstance(price, TieredPrices)]
    return sorted({tier.start for price in tiered for tier in price.tiers}, reverse=True)


def dollars_in_tier(prices: ModelPrice, start: int) -> dict[str, float]:
    return {kind: float(price_in_tier(price, start)) for kind, price in by_kind(prices).items()}


def price_in_tier(price: Decimal | TieredPrices | None, start: int) -> Decimal:
    if not isinstance(price, TieredPrices):
        return price or Decimal(0)
    reached = [tier.price for tier in price.tiers if tier.start <= start]
    return reached[-1] if reached else price.base


if __name__ == "__main__":
    json.dump({name: listing_of(name) for name in json.load(sys.stdin)}, sys.stdout)
