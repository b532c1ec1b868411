from datetime import UTC, datetime
from typing import NamedTuple

from django.db import models

from fleet.terminal.transcripts.entries import Tokens


class Rate(NamedTuple):
    """Dollars for a million tokens of each kind."""

    since: str | None  # the day on which it began, in UTC
    above: int | None  # it prices the whole of a reply whose prompt is longer than this
    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_hour: float

    @property
    def began_at(self) -> datetime | None:
        return datetime.fromisoformat(self.since).replace(tzinfo=UTC) if self.since else None

    def cost_of(self, tokens: Tokens, cache_write_hour: int) -> float:
        uncached = tokens.input * self.input + tokens.output * self.output
        cached = tokens.cache_read * self.cache_read + tokens.cache_write * self.cache_write
        kept_longer = cache_write_hour * (self.cache_write_hour - self.cache_write)
        return (uncached + cached + kept_longer) / 1_000_000


class ModelListing(models.Model):
    """What one edition of the price library says of a model. One that it lacks has no rates."""

    model = models.CharField(max_length=255)
    edition = models.CharField(max_length=32)
    window = models.BigIntegerField(null=True)
    rates = models.JSONField(default=list)  # of those that apply to a reply, the first counts

    class Meta:
        constraints = [models.UniqueConstraint(name="one_listing", fields=["edition", "model"])]

    @property
    def price_list(self) -> list[Rate]:
        return [Rate(**rate) for rate in self.rates]


class ModelPrice(models.Model):
    """An operator's own, in dollars for a million tokens. It takes the place of any listing."""

    model = models.CharField(max_length=255, unique=True)
    input = models.FloatField()
    output = models.FloatField()
    cache_read = models.FloatField()
    cache_write = models.FloatField()
    cache_write_hour = models.FloatField()

    @property
    def price_list(self) -> list[Rate]:
        cached = (self.cache_read, self.cache_write, self.cache_write_hour)
        return [Rate(None, None, self.input, self.output, *cached)]
