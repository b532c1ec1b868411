"""What a handoff and a transfer share: a row that changes only by a table of moves.

Each goes through a line of *stages*. Its *state* is the same word as its stage, unless it is held,
is done, has failed or was cancelled. Every move claims the row by its version, and leaves a line
of history. `handoffs.cycle.workflows` has what people, the clock and the worker do to such a row.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

from django.conf import settings
from django.db import models, transaction
from django.urls import reverse

from fleet import clock, dispatch
from fleet.models import Agent, Send
from fleet.models.base import Record

HELD, FAILED, CANCELLED = "held", "failed", "cancelled"
SEND_HELD = "send-held"  # the reason of one whose send is stuck

WorkflowT = TypeVar("WorkflowT", bound="Workflow")


class Rule(NamedTuple):
    stages: tuple[str, ...]  # at which the move may be made
    to: str | None  # None leads back to the stage that the row is at
    only_if: str | None = None  # the state that it must be in; any live one otherwise
    claims: int = 0  # seconds for which the worker then has a handoff to itself
    interrupts: bool = False  # it comes from outside the worker, so a claim refuses it


def common_rules(stages: tuple[str, ...]) -> dict[str, Rule]:
    """The moves that every workflow has, at each of its stages."""
    return {
        "hold": Rule(stages, to=HELD),
        "time-out": Rule(stages, to=HELD, interrupts=True),
        "go-on": Rule(stages, to=None, only_if=HELD),
        "retry": Rule(stages, to=None, only_if=HELD),
        "fail": Rule(stages, to=FAILED),
        "cancel": Rule(stages, to=CANCELLED, interrupts=True),
        "dismiss": Rule(stages, to=FAILED, only_if=FAILED),
    }


class IllegalMove(Exception):
    """A fault in our code. Losing a race is none: that move is simply not made."""


class WorkflowQuerySet(models.QuerySet[WorkflowT]):
    def live(self) -> Self:
        return self.filter(state__in=(*self.model.STAGES, HELD))

    def overdue(self) -> Self:
        return self.filter(state__in=self.model.STAGES, deadline__lt=clock.now())

    def stopped(self) -> Self:
        """Held, or failed and not yet dismissed."""
        return self.filter(state__in=(HELD, FAILED), dismissed=False)


class Workflow(Record):
    """A subclass adds `state` and `stage` with its own choices, and a `HistoryLine` as `moves`."""

    NOUN: ClassVar[str]
    STAGES: ClassVar[tuple[str, ...]]
    MOVES: ClassVar[Mapping[str, Rule]]

    version = models.PositiveIntegerField(default=0)
    halted = models.BooleanField(default=False)  # held, and only a person can move it on
    dismissed = models.BooleanField(default=False)  # failed, and a person has seen that
    automatic = models.BooleanField(default=False)  # autopilot or a usage limit began it
    reason = models.CharField(max_length=32, default="")  # why it has stopped, if it has
    detail = models.TextField(default="")
    deadline = models.DateTimeField()  # of its stage
    changed_at = models.DateTimeField(default=clock.now)
    send = models.ForeignKey(Send, models.PROTECT, null=True, related_name="+")  # that it waits for

    if TYPE_CHECKING:
        state: Any
        stage: Any
        requested_by: Any
        moves: Any

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.NOUN} {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse(self.NOUN, args=[self.pk])

    @property
    def agents(self) -> list[Agent]:
        """Those that have a part in it."""
        raise NotImplementedError

    @property
    def source(self) -> str:
        """Whose work it carries, for the audit log."""
        raise NotImplementedError

    @property
    def waits_for(self) -> str:
        """What has not happened, if its stage takes too long."""
        raise NotImplementedError

    @property
    def is_live(self) -> bool:
        return self.state == HELD or self.state in self.STAGES

    @property
    def can_be_settled(self) -> bool:
        return self.is_live or (self.state == FAILED and not self.dismissed)

    @property
    def send_was_dropped(self) -> bool:
        send = self.send
        return send is not None and not send.is_open and send.state != Send.State.DELIVERED

    def lock(self) -> bool:
        """Take its agents and its row until the transaction ends, and read the row again.

        False if it has moved since it was last read. Lock it before its send.
        """
        version = self.version
        lock_agents(*self.agents)
        rows = type(self)._default_manager.select_for_update(no_key=True)
        self.refresh_from_db(from_queryset=rows)
        return self.version == version

    def nudge(self) -> None:
        for agent in self.agents:
            dispatch.nudge(agent)

    def begin(self, by: str) -> None:
        """Store a new row. Call this in a transaction."""
        self.deadline = clock.after(settings.FLEET_HANDOFF_STEP_SECONDS)
        self.save()
        self.record("begin", by=by)
        self.nudge()

    def make(
        self, move: str, reason: str = "", detail: str = "", by: str = "", **values: Any
    ) -> bool:
        """Make a move and record it. False if the row is over, or someone moved it first."""
        rule = self.MOVES[move]
        if self.stage not in rule.stages:
            raise IllegalMove(f"A {self.NOUN} that got as far as {self.stage} cannot {move}.")
        if not (self.state == rule.only_if if rule.only_if else self.is_live):
            return False

        state = rule.to or self.stage
        changes = {
            "state": state,
            "version": self.version + 1,
            "changed_at": clock.now(),
            "halted": False,
        }
        if state in self.STAGES:
            changes["stage"] = state
            changes["deadline"] = clock.after(settings.FLEET_HANDOFF_STEP_SECONDS)
        if self.is_live:  # the row says why it has stopped; the history says why it moved
            has_stopped = state in (HELD, FAILED, CANCELLED)
            changes["reason"] = reason if has_stopped else ""
            changes["detail"] = detail if has_stopped else ""
        with transaction.atomic():
            moved = self.save_move(rule, changes | values)
            if moved:
                self.record(move, reason, detail, by)
        return moved

    def save_move(self, rule: Rule, changes: dict[str, Any]) -> bool:
        return self.change({"version": self.version}, **changes)

    def record(self, move: str, reason: str = "", detail: str = "", by: str = "") -> None:
        self.moves.create(move=move, state=self.state, reason=reason, detail=detail, by=by)

    def hold(self, reason: str, detail: str, **values: Any) -> bool:
        """It still goes on by itself when its obstacle goes."""
        if (self.state, self.reason, self.halted) == (HELD, reason, False) and not values:
            return False
        return self.make("hold", reason, detail, **values)

    @transaction.atomic
    def halt(self, reason: str, detail: str) -> bool:
        """Hold until a person acts. Text that is not typed yet never is, so the pane is free."""
        if self.halted and self.reason == reason:
            return False
        if not self.make("hold", reason, detail, halted=True):
            return False
        send = self.lock_send()
        if send and not send.typed:
            send.move(Send.State.CANCELLED, self.NOUN, detail)
        return True

    def lock_send(self) -> Send | None:
        """Its send as it is now, until the transaction ends. Its agent must be locked first."""
        return Send.objects.select_for_update().get(pk=self.send_id) if self.send_id else None

    def withdraw_send(self, why: str) -> None:
        send = self.lock_send()
        if send and send.withdraw(self.NOUN, why) and send.is_open:
            self.nudge()

    def follow_send(self) -> bool:
        """It is held for as long as its send is, and halts if that ends undelivered."""
        send = self.send
        assert send
        if send.state in Send.STUCK:
            return self.hold(SEND_HELD, fate_of(send))
        if self.send_was_dropped:
            return self.halt(f"send-{send.state}", fate_of(send))
        return self.go_on_after(SEND_HELD)

    def go_on_after(self, reason: str) -> bool:
        """That obstacle is gone. End the hold, if it was for that."""
        return self.reason == reason and self.make("go-on")


def fate_of(send: Send) -> str:
    return f"Send {send.pk} is {send.state}: {send.reason}. {send.detail}"


def lock_agents(*agents: Agent | None) -> None:
    """Always in the same order, so that two transfers between them cannot deadlock."""
    for agent in sorted(filter(None, agents), key=lambda agent: agent.pk):
        agent.lock()


class HistoryLine(Record):
    """One move of a handoff or a transfer."""

    LABELS: ClassVar[type[models.TextChoices]]

    move = models.CharField(max_length=16)
    state = models.CharField(max_length=12)  # that it led to
    reason = models.CharField(max_length=32, default="")
    detail = models.TextField(default="")
    by = models.CharField(max_length=64, default="")  # empty if the service made it

    class Meta:
        abstract = True
        ordering = ["pk"]

    @property
    def text(self) -> str:
        return f"{self.LABELS(self.move).label} {self.detail}".strip()
