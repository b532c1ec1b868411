from pathlib import Path

from django.db import models
from django.urls import reverse

from adepts.workpad.files import Pad
from fleet import clock
from fleet.models import Agent
from fleet.models.base import Record


class Workpad(Record):
    host = models.CharField(max_length=255)
    path = models.TextField()
    checkout = models.TextField()  # the working tree that `covers` refers to
    repository = models.TextField(default="")
    agents = models.ManyToManyField(Agent, related_name="workpads", through="Use")

    class Meta:
        constraints = [models.UniqueConstraint(name="one_workpad", fields=["host", "path"])]

    def get_absolute_url(self) -> str:
        return reverse("roster", args=[self.pk])

    @property
    def pad(self) -> Pad:
        return Pad(Path(self.path), Path(self.checkout))


class Use(Record):
    """A workpad as one agent's worktree has it, on that worktree's branch."""

    agent = models.OneToOneField(Agent, models.CASCADE, related_name="+")
    workpad = models.ForeignKey(Workpad, models.CASCADE, related_name="uses")
    path = models.TextField(default="")  # empty until it has been read
    checkout = models.TextField(default="")
    tops = models.JSONField(default=list)  # each spelling of the checkout's path
    branch = models.TextField(default="")
    domains = models.JSONField(default=dict)  # a `KnownDomain` for each slug that is in use
    roster = models.TextField(default="")
    stamp = models.CharField(max_length=64, default="")  # changes with any domain's index
    read_at = models.DateTimeField(default=clock.now)

    @property
    def pad(self) -> Pad:
        return Pad(Path(self.path), Path(self.checkout))


class Reading(Record):
    """The last answer to one question about a workpad, for when its host is away."""

    workpad = models.ForeignKey(Workpad, models.CASCADE, related_name="readings")
    question = models.CharField(max_length=64)
    answer = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(name="one_reading", fields=["workpad", "question"])]
