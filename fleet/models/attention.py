from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db import models
from django.urls import reverse

from fleet import clock
from fleet.models.agents import Agent, Binding
from fleet.models.base import Record
from fleet.models.purged import PurgedSecret
from fleet.models.records import Alert
from fleet.models.sends import Send


class Episode(Record):
    """A time in which an agent needs someone, from its start until it is resolved."""

    class Kind(models.TextChoices):
        """The most pressing comes first."""

        CRASHED = "crashed"
        GONE = "gone"
        WORKTREE = "worktree"
        DIALOG = "dialog"
        LIMIT = "limit"
        ERROR = "error"
        STALLED = "stalled"
        SEND = "send"
        HANDOFF = "handoff"
        QUESTION = "question"
        UNPROTECTED = "unprotected"
        BLIND = "blind"

    # The host's worker opens and resolves these. The others follow from rows.
    DOWN = (Kind.CRASHED, Kind.GONE)
    STOPPED = (Kind.LIMIT, Kind.ERROR)
    RECOVERABLE = (*DOWN, *STOPPED)
    RESETS_DIFFER_BY = timedelta(hours=2)  # at most, in two reports of one limit

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="episodes")
    kind = models.CharField(max_length=12, choices=Kind)
    subject = models.CharField(max_length=64, default="")  # tells two of one kind apart
    since = models.DateTimeField(default=clock.now)
    detail = models.TextField(default="")
    path = models.CharField(max_length=255, default="")  # of the page where it is settled
    capture = models.TextField(default="")  # the last screen of a process that has ended

    resolved_at = models.DateTimeField(null=True, db_index=True)
    resolution = models.TextField(default="")
    cause_stands = models.BooleanField(default=True)  # a dismissed one does not open again
    is_dismissed = models.BooleanField(default=False)

    alert_due_at = models.DateTimeField(null=True, db_index=True)
    alert = models.ForeignKey(Alert, models.SET_NULL, null=True, related_name="episodes")

    # For recovery
    binding = models.ForeignKey(Binding, models.SET_NULL, null=True, related_name="+")
    was_working = models.BooleanField(default=False)  # so it is prompted once it is revived
    failed_at = models.DateTimeField(null=True)  # the stop, or the latest try that failed
    resets_at = models.DateTimeField(null=True)
    is_hopeless = models.BooleanField(default=False)  # it is likely to need a person
    countdown_cancelled = models.BooleanField(default=False)  # by us, so we owe it a prompt
    tries = models.PositiveSmallIntegerField(default=0)
    tried_at = models.DateTimeField(null=True)
    tried_by = models.CharField(max_length=64, default="")
    send = models.ForeignKey(Send, models.SET_NULL, null=True, related_name="+")
    next_try_at = models.DateTimeField(null=True)
    outlook = models.TextField(default="")  # what recovery does next, or why it does nothing

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_episode_per_cause",
                fields=["agent", "kind", "subject"],
                condition=models.Q(cause_stands=True),
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} episode of {self.agent}"

    def save(self, *args: Any, **options: Any) -> None:
        self.capture = self.capture and PurgedSecret.masker().screen(self.capture)
        super().save(*args, **options)

    def get_absolute_url(self) -> str:
        return reverse("episode", args=[self.pk])

    @classmethod
    def open(cls) -> "models.QuerySet[Episode]":
        return cls.objects.filter(resolved_at=None)

    @classmethod
    def left_standing(cls) -> "models.QuerySet[Episode]":
        """The stops that were dismissed, and that nothing has shown to be over since."""
        stops = cls.objects.filter(is_dismissed=True, kind__in=cls.RECOVERABLE)
        dismissal = models.F("resolved_at")
        is_over = models.Q(kind__in=cls.STOPPED) & (
            models.Q(resets_at__lt=clock.now())
            | models.Q(agent__prompted_at__gt=dismissal)
            | models.Q(agent__worked_at__gt=dismissal)
            | models.Q(agent__turn_ended_at__gt=dismissal)
            | ~models.Q(binding__ending="")
        )
        return stops.filter(binding=models.F("agent__binding")).exclude(is_over)

    @property
    def is_open(self) -> bool:
        return self.resolved_at is None

    @property
    def last_failure(self) -> datetime:
        return self.failed_at or self.since

    def is_same_limit(self, resets_at: datetime | None, met_at: datetime) -> bool:
        """A weekly limit is other news than a five-hour one. Only their resets tell them apart."""
        if self.resets_at and resets_at:
            return abs(resets_at - self.resets_at) < self.RESETS_DIFFER_BY
        return (self.resets_at or resets_at or met_at) - met_at < self.RESETS_DIFFER_BY

    @property
    def rank(self) -> int:
        return self.Kind.values.index(self.kind)

    @property
    def way_back(self) -> str:
        return f"Bring it back with `fleet revive {self.agent}`."

    @property
    def outlook_among_others(self) -> str:
        """Several that are down come back with one command."""
        return self.outlook.replace(self.way_back, "Bring them back with `fleet revive --all`.")

    def resolve(self, resolution: str) -> bool:
        """Its cause has gone. False if it was resolved or dismissed already."""
        was_open = self.change(
            {"resolved_at": None},
            resolved_at=clock.now(),
            resolution=resolution,
            cause_stands=False,
            next_try_at=None,
            outlook="",
        )
        if not was_open:
            self.change(cause_stands=False)
        return was_open


class Cause(NamedTuple):
    """Its `detail` leaves the service in alerts, so it quotes nothing that anyone wrote."""

    agent_id: int
    kind: Episode.Kind
    subject: str  # tells two of one agent and kind apart
    since: datetime
    detail: str
    path: str = ""  # where it is settled, if not on the agent's page
    follows_lost_worker: bool = False  # which has an alert of its own
    alert_after: timedelta | None = None  # from `since`. By then someone may have seen to it.


class RecoveryPolicy(Record):
    """What follows a stop. The row without an agent is the fleet's."""

    class Mode(models.TextChoices):
        ALERT = "alert"
        AUTO = "auto"

    FALLBACK_MINUTES = 30

    agent = models.OneToOneField(Agent, models.CASCADE, null=True, related_name="+")
    mode = models.CharField(max_length=8, choices=Mode, default=Mode.AUTO)
    fallback = models.ForeignKey(Agent, models.SET_NULL, null=True, related_name="+")
    fallback_runtime = models.CharField(max_length=16, default="")  # of a new agent, in its place
    fallback_minutes = models.PositiveIntegerField(default=FALLBACK_MINUTES)

    @property
    def is_auto(self) -> bool:
        return self.mode == self.Mode.AUTO
