from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import models, transaction
from django.urls import reverse

from fleet import clock
from fleet.models.agents import Agent, Binding
from fleet.models.base import Record
from fleet.models.purged import PurgedSecret
from fleet.terminal import runtimes
from fleet.terminal.pasting import FROM_LEAD as FROM_LEAD
from fleet.terminal.pasting import OWN_PROMPT as OWN_PROMPT
from fleet.terminal.pasting import is_command, skill_invoked
from fleet.terminal.screen import PaneState, Screen

WITHDRAWN = "withdrawn"  # the reason of a send whose text the worker is to take out again
CLEARED = "The text was cleared from the composer."


class Send(Record):
    """Text to submit in a pane. This row is the truth about it."""

    class State(models.TextChoices):
        QUEUED = "queued"
        SENDING = "sending"
        DELIVERED = "delivered"
        HELD = "held"
        UNCONFIRMED = "unconfirmed"
        FAILED = "failed"
        EXPIRED = "expired"
        CANCELLED = "cancelled"

    class Step(models.TextChoices):
        """Each is recorded before it is taken."""

        WAITING = "waiting"
        TYPING = "typing"
        ENTERING = "entering"

    OPEN = (State.QUEUED, State.SENDING, State.HELD, State.UNCONFIRMED)
    STUCK = (State.HELD, State.UNCONFIRMED)

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="sends")
    # The process that it is typed into. Between two processes, this is still the earlier one.
    binding = models.ForeignKey(Binding, models.PROTECT, related_name="sends")
    text = models.TextField()  # masked, so any door may show it
    unmasked = models.TextField(default="")  # if that differs, for as long as the worker needs it
    author = models.CharField(max_length=64)
    urgent = models.BooleanField(default=False)  # part of a handoff, so it goes first
    state = models.CharField(max_length=12, choices=State, default=State.QUEUED, db_index=True)
    step = models.CharField(max_length=8, choices=Step, default=Step.WAITING)
    version = models.PositiveIntegerField(default=0)
    reason = models.CharField(max_length=32, default="")
    detail = models.TextField(default="")
    capture = models.TextField(default="")  # the screen at the hold, or just before Enter
    changed_at = models.DateTimeField(default=clock.now)
    entered_at = models.DateTimeField(null=True)
    reported = models.BooleanField(default=False)  # whether a hook's word was counted for it
    expires_at = models.DateTimeField(null=True)  # if none, it waits as long as the agent works
    claimed_by = models.ForeignKey("Worker", models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_typed_send_per_pane",
                fields=["binding"],
                condition=models.Q(state__in=["sending", "held", "unconfirmed"])
                & ~models.Q(step="waiting"),
            )
        ]
        indexes = [models.Index(fields=["agent", "state"], name="sends_by_agent")]

    def save(self, *args: Any, **options: Any) -> None:
        masked = PurgedSecret.masker().words(self.text)
        if masked != self.text:
            self.text, self.unmasked = masked, self.text
        super().save(*args, **options)

    def get_absolute_url(self) -> str:
        return reverse("send", args=[self.pk])

    @property
    def to_type(self) -> str:
        """The text as its author wrote it. It is for the pane alone."""
        return self.unmasked or self.text

    @property
    def typed(self) -> bool:
        return self.step != self.Step.WAITING

    @property
    def is_open(self) -> bool:
        return self.state in self.OPEN

    @property
    def unsigned_text(self) -> str:
        """Without the name that stands before a lead's prompt."""
        return self.text.removeprefix(f"{FROM_LEAD}{self.author}] ")

    @property
    def was_left_typed(self) -> bool:
        """Cancelling presses nothing, so the text may still be in the composer."""
        return self.typed and self.state == self.State.CANCELLED

    @property
    def is_in_composer(self) -> bool:
        """Whether the last look at its pane showed this text in the composer, and nothing else."""
        binding = self.binding
        if not self.typed or binding.ended_at or binding.is_over:
            return False
        runtime = runtimes.get(binding.runtime)
        return runtime.shows(runtime.read(Screen(binding.capture)), self.to_type)

    @property
    def may_have_arrived(self) -> bool:
        """Someone pressed Enter: we did, or the text has gone from a composer that we can see."""
        if not self.typed or self.is_in_composer:
            return False
        return bool(self.entered_at) or self.binding.state in (PaneState.READY, PaneState.BUSY)

    @property
    def suits_a_successor(self) -> bool:
        """A prompt is for the agent. Commands, skills and a handoff's sends are for one process."""
        if self.typed or self.urgent:
            return False
        return not is_command(self.text) and not skill_invoked(self.text)

    def renewed_expiry(self) -> datetime | None:
        """Time spent waiting for a person, a handoff or a process does not count towards expiry."""
        in_full = clock.after(settings.FLEET_SEND_EXPIRY_SECONDS)
        return self.expires_at and max(self.expires_at, in_full)

    def move(
        self, state: str, reason: str = "", detail: str = "", by: str = "", **more: Any
    ) -> bool:
        """Make a transition, unless the send has ended or someone else moved it first."""
        if state not in self.OPEN:
            more |= self.without_secrets(state)
        with transaction.atomic():
            moved = self.change(
                {"version": self.version, "state__in": self.OPEN},
                state=state,
                reason=reason,
                detail=detail,
                version=self.version + 1,
                changed_at=clock.now(),
                **more,
            )
            if moved:
                self.write_receipt_line(by)
        return moved

    def withdraw(self, reason: str, detail: str) -> bool:
        """Cancel it. If its text waits in the composer, the worker deletes that and then cancels."""
        if self.typed and not self.entered_at:
            return self.move(self.State.QUEUED, WITHDRAWN, detail)
        return self.move(self.State.CANCELLED, reason, detail)

    def without_secrets(self, ending: str) -> dict[str, str]:
        """Text that was left typed is needed to clear it. A handoff reads its command's screen."""
        changes = {}
        if self.unmasked and not (self.typed and ending == self.State.CANCELLED):
            changes["unmasked"] = ""
        if not is_command(self.text) and self.capture:
            changes["capture"] = PurgedSecret.masker().screen(self.capture)
        return changes

    def write_receipt_line(self, by: str) -> None:
        what = self.step if self.state == self.State.SENDING else self.state
        self.steps.create(what=what, detail=self.detail or self.reason, by=by)


class SendStep(Record):
    """One line of a send's receipt."""

    send = models.ForeignKey(Send, models.CASCADE, related_name="steps")
    what = models.CharField(max_length=16)
    detail = models.TextField(default="")
    by = models.CharField(max_length=64, default="")

    class Meta:
        ordering = ["pk"]
