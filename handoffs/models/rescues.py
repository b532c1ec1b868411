from django.db import models
from django.urls import reverse

from fleet.models import Agent, Session
from fleet.models.base import Record


class Rescue(Record):
    """An account of a session that ended with no snapshot, derived from its transcript.

    It is never a snapshot. It is derived again when entries arrive late, or are purged.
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


class HeardPrompt(Record):
    """A prompt that a hook has reported, kept until the runtime has written it to its file."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="heard_prompts")
    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    text = models.TextField()

    class Meta:
        ordering = ["pk"]
