from typing import Any

from django.conf import settings
from django.db import models, transaction
from django.urls import reverse

from fleet import clock
from fleet.models import Agent, Alert, Binding, Send, Session
from fleet.models.base import Record
from handoffs.models.archive import Snapshot

LIVE = ("requested", "verified", "acting", "resuming", "held")


class Handoff(Record):
    """One cycle. `stage` is how far it got; `state` is the same, unless it is held or over."""

    class State(models.TextChoices):
        REQUESTED = "requested"
        VERIFIED = "verified"
        ACTING = "acting"
        RESUMING = "resuming"
        DONE = "done"
        HELD = "held"
        FAILED = "failed"
        CANCELLED = "cancelled"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="handoffs")
    session = models.ForeignKey(Session, models.PROTECT, null=True, related_name="handoffs")
    binding = models.ForeignKey(Binding, models.PROTECT, null=True, related_name="+")
    action = models.CharField(max_length=16)
    form = models.CharField(max_length=16, default="standard")
    next_runtime = models.CharField(max_length=16, default="")
    requested_by = models.CharField(max_length=64, default="")  # empty if the agent began it
    automatic = models.BooleanField(default=False)
    nonce = models.CharField(max_length=64)
    path = models.TextField(default="")

    state = models.CharField(max_length=12, choices=State, default=State.REQUESTED, db_index=True)
    stage = models.CharField(max_length=12, choices=State, default=State.REQUESTED)
    version = models.PositiveIntegerField(default=0)
    halted = models.BooleanField(default=False)  # held, and only a person can move it on
    reason = models.CharField(max_length=32, default="")
    detail = models.TextField(default="")
    causes = models.JSONField(default=list)  # of the latest refusal
    refusals = models.PositiveSmallIntegerField(default=0)
    reasks = models.PositiveSmallIntegerField(default=0)
    deadline = models.DateTimeField()
    changed_at = models.DateTimeField(default=clock.now)
    held_seconds = models.FloatField(default=0)

    asked_at = models.DateTimeField(default=clock.now)
    written_at = models.DateTimeField(null=True)
    verified_at = models.DateTimeField(null=True)
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, null=True, related_name="handoffs")
    send = models.ForeignKey(Send, models.PROTECT, null=True, related_name="+")
    end_evidence = models.TextField(default="")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_live_handoff", fields=["agent"], condition=models.Q(state__in=LIVE)
            )
        ]
        indexes = [models.Index(fields=["created_at", "state"], name="handoffs_by_time")]

    def get_absolute_url(self) -> str:
        return self.agent.get_absolute_url()

    @classmethod
    def live(cls, agent: Agent) -> "Handoff | None":
        rows = agent.handoffs.filter(state__in=LIVE).select_related("send")
        return next(iter(rows), None)

    @property
    def is_live(self) -> bool:
        return self.state in LIVE

    @property
    def action_begun(self) -> bool:
        if self.stage == self.State.VERIFIED:
            return self.send is not None and self.send.typed
        return self.stage != self.State.REQUESTED

    @property
    def reserves_pane(self) -> bool:
        """One that is held before its action lets an operator talk to the agent."""
        return self.state != self.State.HELD or (self.action_begun and not self.halted)

    def move(self, state: str, **values: Any) -> bool:
        """Make a transition, unless someone else moved the handoff first."""
        now = clock.now()
        waited = (now - self.changed_at).total_seconds() * (self.state == self.State.HELD)
        values = {"reason": "", "detail": "", "halted": False} | values
        values |= {"state": state, "changed_at": now, "held_seconds": self.held_seconds + waited}
        with transaction.atomic():
            mine = {"version": self.version, "state__in": LIVE}
            if not self.change(mine, version=self.version + 1, **values):
                return False
            self.agent.change(notice=f"{self.action} {state}" if self.is_live else "")
        return True

    def proceed(self, stage: str, **values: Any) -> bool:
        deadline = clock.after(settings.FLEET_HANDOFF_STEP_SECONDS)
        return self.move(stage, stage=stage, deadline=deadline, **values)

    def hold(self, reason: str, detail: str, halt: bool = False, **values: Any) -> bool:
        """Unless halted, the handoff still goes on by itself when its obstacle goes."""
        if (self.state, self.reason) == (self.State.HELD, reason) and not values:
            return False
        return self.announce(self.State.HELD, reason=reason, detail=detail, halted=halt, **values)

    @transaction.atomic
    def announce(self, state: str, **values: Any) -> bool:
        moved = self.move(state, **values)
        if moved and self.reason != "send-held":  # the send has raised its own alert
            said = f"The {self.action} handoff of {self.agent} is {state}: {self.reason}."
            key = f"handoff:{self.pk}:{self.stage}:{self.reason}:{self.deadline.timestamp():.0f}"
            Alert.raise_once(key, said, reverse("console"))
        return moved


class Autopilot(Record):
    """What to do as a context fills up. The row without an agent is the fleet's."""

    class Mode(models.TextChoices):
        OFF = "off"
        ADVISE = "advise"
        HANDOFF = "handoff"

    agent = models.OneToOneField(Agent, models.CASCADE, null=True, related_name="+")
    mode = models.CharField(max_length=8, choices=Mode, default=Mode.ADVISE)
    threshold = models.PositiveSmallIntegerField(default=80)
    action = models.CharField(max_length=16, default="compact")
    form = models.CharField(max_length=16, default="standard")
    paused = models.TextField(default="")  # why the loop breaker tripped
    changed_at = models.DateTimeField(default=clock.now)


class ContextReading(Record):
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="readings")
    key = models.CharField(max_length=255)
    percent = models.FloatField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(name="no_replayed_reading", fields=["agent", "key"])]


class ProjectAnchor(Record):
    """A command of the operator's whose output is a fact of a repository, such as a schema head."""

    repository = models.TextField()
    name = models.CharField(max_length=64)
    argv = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(name="one_anchor", fields=["repository", "name"])]
