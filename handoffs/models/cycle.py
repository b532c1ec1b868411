from typing import Any

from django.conf import settings
from django.db import models, transaction
from django.urls import reverse

from fleet import clock
from fleet.models import Agent, Binding, Send, Session
from fleet.models.base import Record
from handoffs.actions import Action
from handoffs.cycle.moves import MOVES, STAGES, IllegalMove, Move, State
from handoffs.models.archive import Snapshot

LIVE = ("requested", "verified", "acting", "resuming", "held")


class Handoff(Record):
    """One cycle. It changes only by the moves in `handoffs.cycle.moves`."""

    State = State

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
    dismissed = models.BooleanField(default=False)  # failed, and a person has seen that
    claimed_until = models.DateTimeField(null=True)  # while the worker ends or starts a process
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
        return reverse("handoff", args=[self.pk])

    @classmethod
    def live(cls, agent: Agent) -> "Handoff | None":
        rows = agent.handoffs.filter(state__in=LIVE).select_related("send")
        return next(iter(rows), None)

    @property
    def is_live(self) -> bool:
        return self.state in LIVE

    @property
    def kind(self) -> Action:
        """The action, with its rules."""
        return Action.of(self.action)

    @property
    def is_claimed(self) -> bool:
        return self.claimed_until is not None and self.claimed_until > clock.now()

    @property
    def action_begun(self) -> bool:
        if self.stage == State.VERIFIED:
            return self.send is not None and self.send.typed
        if self.stage == State.ACTING and not self.kind.keeps_process and self.binding_id:
            return bool(self.end_evidence or self.claimed_until)  # till then it only waits
        return self.stage != State.REQUESTED

    @property
    def reserves_pane(self) -> bool:
        """One that is held before its action lets an operator talk to the agent."""
        if self.state != State.HELD:
            return True
        return self.action_begun and not self.halted

    def lock(self) -> None:
        """Take the row until the transaction ends. Lock it before its send."""
        self.agent.lock()
        Handoff.objects.select_for_update().filter(pk=self.pk).exists()

    def make(
        self, move: Move, reason: str = "", detail: str = "", by: str = "", **values: Any
    ) -> bool:
        """Make a move and record it. False if the handoff is over, or someone moved it first."""
        if not self.may_make(move):
            return False
        changes = self.changes_of(move, reason, detail) | values
        with transaction.atomic():
            self.agent.lock()
            if not self.change({"version": self.version}, **changes):
                return False
            self.record(move, reason, detail, by)
        return True

    def may_make(self, move: Move) -> bool:
        rule = MOVES[move]
        if self.stage not in rule.stages:
            raise IllegalMove(f"A handoff that got as far as {self.stage} cannot {move}.")
        if rule.interrupts and self.is_claimed:
            return False
        if rule.only_if:
            return self.state == rule.only_if
        return self.is_live

    def changes_of(self, move: Move, reason: str, detail: str) -> dict[str, Any]:
        rule = MOVES[move]
        state = rule.to or self.stage
        now = clock.now()
        changes = {
            "state": state,
            "version": self.version + 1,
            "changed_at": now,
            "halted": False,
            "claimed_until": clock.after(rule.claims) if rule.claims else None,
        }
        if state in STAGES:
            changes["stage"] = state
            changes["deadline"] = clock.after(settings.FLEET_HANDOFF_STEP_SECONDS)
        if self.is_live:  # the row says why it has stopped; the history says why it moved
            stopped = state in (State.HELD, State.FAILED, State.CANCELLED)
            changes["reason"] = reason if stopped else ""
            changes["detail"] = detail if stopped else ""
        if self.state == State.HELD:
            changes["held_seconds"] = self.held_seconds + (now - self.changed_at).total_seconds()
        return changes

    def record(self, move: Move, reason: str = "", detail: str = "", by: str = "") -> None:
        """Tell the history and the board."""
        self.moves.create(move=move, state=self.state, reason=reason, detail=detail, by=by)
        if move == Move.DISMISS:  # the agent may be in another handoff by now
            return
        self.agent.change(notice=f"{self.action} {self.state}" if self.is_live else "")

    def hold(self, reason: str, detail: str, halt: bool = False, **values: Any) -> bool:
        """Unless halted, the handoff still goes on by itself when its obstacle goes."""
        already = (self.state, self.reason, self.halted) == (State.HELD, reason, halt)
        if already and not values:
            return False
        return self.make(Move.HOLD, reason, detail, halted=halt, **values)


class HistoryLine(Record):
    """One move of a handoff or a transfer."""

    move = models.CharField(max_length=16)
    state = models.CharField(max_length=12)  # that it led to
    reason = models.CharField(max_length=32, default="")
    detail = models.TextField(default="")
    by = models.CharField(max_length=64, default="")  # empty if the service made it

    class Meta:
        abstract = True
        ordering = ["pk"]


class HandoffMove(HistoryLine):
    handoff = models.ForeignKey(Handoff, models.CASCADE, related_name="moves")

    @property
    def text(self) -> str:
        return f"{Move(self.move).label} {self.detail}".strip()
