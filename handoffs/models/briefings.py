from django.db import models
from django.urls import reverse

from fleet.models import Agent, Session
from fleet.models.base import Record


class Rescue(Record):
    """An account of a session that ended with no snapshot, derived from its transcript.

    It is never a snapshot. What the successor got of it is in a `BriefingReceipt`.
    """

    ENDINGS = {Session.UNPLANNED: "compacted", "cleared": "cleared"}

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="rescues")
    session = models.OneToOneField(Session, models.CASCADE, related_name="rescue")
    successor = models.OneToOneField(Session, models.CASCADE, related_name="rescue_received")
    headline = models.TextField(default="")  # how the last request began
    text = models.TextField(default="")  # empty if the transcript held nothing

    class Meta:
        ordering = ["-pk"]

    def get_absolute_url(self) -> str:
        return reverse("rescue", args=[self.pk])

    @property
    def ending(self) -> str:
        """What became of the context."""
        return self.ENDINGS.get(self.successor.cause, "replaced")


class BriefingReceipt(Record):
    """The exact text that an agent was given after one of its contexts had ended."""

    class Way(models.TextChoices):
        HOOK = "hook", "by its hooks"
        LATER_HOOK = "later-hook", "by a later hook, since the first had gone"
        FALLBACK = "fallback", "by its hooks, from the fallback, since no worker answered"
        FILE = "file", "as a file that its resume prompt named"
        COMMAND = "command", "when it asked"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="briefings")
    session = models.ForeignKey(Session, models.CASCADE, related_name="briefings")  # that ended
    way = models.CharField(max_length=12, choices=Way)
    parts = models.JSONField()  # one text for each hook that printed any
    numbers = models.JSONField(default=list)  # of the words that the agent carried then

    class Meta:
        ordering = ["pk"]


class SavedTrail(Record):
    """An agent's `Trail` as of one entry, so that a briefing reads only what followed."""

    agent = models.OneToOneField(Agent, models.CASCADE, related_name="+")
    last_entry = models.BigIntegerField()
    stored = models.JSONField()
