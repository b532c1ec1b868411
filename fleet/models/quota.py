from pathlib import PurePosixPath

from django.db import models

from fleet import clock
from fleet.models.base import Record
from fleet.terminal import runtimes

LENGTHS = {
    "five_hour": "5-hour",
    "one_day": "daily",
    "seven_day": "weekly",
    "thirty_day": "monthly",
}


class Account(Record):
    """What shares a usage limit: one login, in one settings folder of a runtime."""

    host = models.CharField(max_length=255)
    runtime = models.CharField(max_length=16)
    folder = models.TextField()
    login = models.CharField(max_length=16, default="")  # a digest
    label = models.CharField(max_length=100, default="")  # how a person knows that login

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_account", fields=["host", "runtime", "folder", "login"]
            )
        ]

    def __str__(self) -> str:
        is_known = self.runtime in runtimes.with_terminal()
        program = runtimes.get(self.runtime).label if is_known else self.runtime
        return f"{program} ({self.label or PurePosixPath(*PurePosixPath(self.folder).parts[-2:])})"


class QuotaWindow(Record):
    """One period of an account's allowance, until its reset."""

    NEARLY_FULL = 90  # percent

    account = models.ForeignKey(Account, models.CASCADE, related_name="windows")
    name = models.CharField(max_length=64)  # such as five_hour
    used_percent = models.FloatField(default=0)
    resets_at = models.DateTimeField(db_index=True)
    changed_at = models.DateTimeField(default=clock.now)
    is_current = models.BooleanField(default=True)  # until another of its name takes its place

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_current_window",
                fields=["account", "name"],
                condition=models.Q(is_current=True),
            )
        ]

    @classmethod
    def open(cls) -> "models.QuerySet[QuotaWindow]":
        return cls.objects.filter(is_current=True, resets_at__gt=clock.now()).order_by("name")

    @property
    def is_open(self) -> bool:
        return self.is_current and self.resets_at > clock.now()

    @property
    def is_nearly_full(self) -> bool:
        """A full one is a usage limit, and has an episode."""
        return self.is_open and self.NEARLY_FULL <= self.used_percent < 100

    @property
    def label(self) -> str:
        length = next((each for each in LENGTHS if self.name.startswith(each)), "")
        return self.name.replace(length, LENGTHS.get(length, ""), 1).replace("_", " ")


class QuotaShare(Record):
    """One agent's part in a window."""

    window = models.ForeignKey(QuotaWindow, models.CASCADE, related_name="shares")
    agent = models.ForeignKey("Agent", models.CASCADE, related_name="quota_shares")
    used_percent = models.FloatField(default=0)  # the rises that it was the first to report
    reported_percent = models.FloatField(default=0)  # its own last figure for the whole window
    is_latest = models.BooleanField(default=True)  # of its shares in windows of this name

    class Meta:
        constraints = [models.UniqueConstraint(name="one_share", fields=["window", "agent"])]
