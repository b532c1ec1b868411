from django.db import models

from fleet import clock
from fleet.models import Agent, QuotaWindow
from fleet.models.base import Record
from handoffs.formats.thresholds import Threshold


class Autopilot(Record):
    """What to do as a context fills up. The row without an agent is the fleet's."""

    class Mode(models.TextChoices):
        OFF = "off"
        ADVISE = "advise"
        HANDOFF = "handoff"

    SETTINGS = ("mode", "threshold", "action", "form")
    DEFAULT_THRESHOLD = 80

    agent = models.OneToOneField(Agent, models.CASCADE, null=True, related_name="+")
    mode = models.CharField(max_length=8, choices=Mode, default=Mode.ADVISE)
    threshold = models.PositiveSmallIntegerField(default=DEFAULT_THRESHOLD)  # a percentage
    threshold_tokens = models.BigIntegerField(null=True)  # if set, it takes that one's place
    action = models.CharField(max_length=16, default="compact")
    form = models.CharField(max_length=16, default="standard")
    inherited = models.JSONField(default=list)  # the settings in which it follows the fleet's row
    paused = models.TextField(default="")  # why the loop breaker tripped
    changed_at = models.DateTimeField(default=clock.now)

    sooner_at_tokens: int | None = None  # for one agent, whose runtime would otherwise come first

    @property
    def acts_at(self) -> Threshold:
        if self.threshold_tokens:
            return Threshold(tokens=self.threshold_tokens)
        return Threshold(percent=self.threshold)

    @property
    def acts_when(self) -> str:
        if self.sooner_at_tokens:
            return f"{self.acts_at} or {Threshold(tokens=self.sooner_at_tokens)}"
        return str(self.acts_at)


class ContextReading(Record):
    class Source(models.TextChoices):
        """Of the percentage."""

        RUNTIME = "runtime"
        TRANSCRIPT = "transcript"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="readings")
    key = models.CharField(max_length=255)
    percent = models.FloatField(null=True)
    source = models.CharField(max_length=12, choices=Source, default=Source.RUNTIME)

    class Meta:
        constraints = [models.UniqueConstraint(name="no_replayed_reading", fields=["agent", "key"])]


class EarlySnapshot(Record):
    """A request for a snapshot before a usage limit. It ends no context."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="early_snapshots")
    window = models.ForeignKey(QuotaWindow, models.CASCADE, related_name="early_snapshots")
    nonce = models.CharField(max_length=32)
    is_awaited = models.BooleanField(default=True)

    class Meta:
        constraints = [models.UniqueConstraint(name="once_a_window", fields=["agent", "window"])]
