from django.db import models

from fleet import clock
from fleet.models import Agent, Episode, Send
from fleet.models.base import Record


class Ask(Record):
    """A prompt whose answer someone wants. It outlasts their waiting, and their context."""

    class State(models.TextChoices):
        OPEN = "open"
        ANSWERED = "answered"
        FAILED = "failed"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="asks")
    lead = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="+")  # or a person asks
    send = models.OneToOneField(Send, models.CASCADE, related_name="ask")
    state = models.CharField(max_length=12, choices=State, default=State.OPEN, db_index=True)
    answer = models.TextField(default="")  # masked
    reason = models.CharField(max_length=32, default="")  # why it failed
    detail = models.TextField(default="")
    ended_at = models.DateTimeField(null=True)
    received_at = models.DateTimeField(null=True)  # when its lead had the whole outcome

    @property
    def text(self) -> str:
        return self.send.unsigned_text

    @property
    def is_open(self) -> bool:
        return self.state == self.State.OPEN

    @property
    def is_owed(self) -> bool:
        """It has ended, and its lead has not had the outcome."""
        return self.lead_id is not None and not self.is_open and not self.received_at

    def mark_received(self) -> bool:
        return self.change({"received_at": None}, received_at=clock.now())


class Notice(Record):
    """One piece of news for a lead, and the prompt that tells it."""

    send = models.ForeignKey(Send, models.CASCADE, related_name="notices")
    ask = models.ForeignKey(Ask, models.CASCADE, null=True, related_name="notices")
    episode = models.ForeignKey(Episode, models.CASCADE, null=True, related_name="notices")
    task = models.ForeignKey("Task", models.CASCADE, null=True, related_name="notices")

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.CheckConstraint(
                name="notice_has_one_subject",
                condition=models.Q(ask__isnull=False, episode=None, task=None)
                | models.Q(ask=None, episode__isnull=False, task=None)
                | models.Q(ask=None, episode=None, task__isnull=False),
            )
        ]
