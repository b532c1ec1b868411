from django.db import models

from fleet.models.agents import Agent, Binding
from fleet.models.base import Record
from fleet.models.sends import Send


class Turn(Record):
    """One turn of an agent's main conversation, from a prompt until the agent stops working."""

    class Ending(models.TextChoices):
        NOT_YET = ""
        ANSWERED = "answered"
        FAILED = "failed"  # by an API error or a usage limit
        UNREPORTED = "unreported"  # no hook told of it: an interruption, say, or it has no hooks
        CUT_OFF = "cut-off"  # its process or its conversation ended first

    class Git(models.TextChoices):
        """Whether its host's worker has looked for the commits that it made."""

        UNREAD = "unread"
        READ = "read"
        UNVERIFIED = "unverified"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="turns", db_index=False)
    binding = models.ForeignKey(Binding, models.CASCADE, null=True, related_name="+")
    send = models.OneToOneField(Send, models.SET_NULL, null=True, related_name="turn")
    started_at = models.DateTimeField()
    start_was_inferred = models.BooleanField(default=False)  # no hook reported its prompt
    ended_at = models.DateTimeField(null=True, db_index=True)
    ending = models.CharField(max_length=12, choices=Ending, default=Ending.NOT_YET)
    # Masked. It is empty if no hook reported it, and while transcripts are off.
    answer = models.TextField(default="")
    git = models.CharField(max_length=12, choices=Git, default=Git.UNREAD, db_index=True)

    class Meta:
        db_table = "handoffs_turn"
        ordering = ["started_at", "pk"]
        constraints = [
            models.UniqueConstraint(
                name="one_open_turn_per_agent", fields=["agent"], condition=models.Q(ended_at=None)
            )
        ]
        indexes = [models.Index(fields=["agent", "started_at", "id"], name="turns_by_agent")]

    @property
    def is_open(self) -> bool:
        return self.ended_at is None

    @property
    def end_was_reported(self) -> bool:
        return self.ending in (self.Ending.ANSWERED, self.Ending.FAILED)
