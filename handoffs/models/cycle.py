"""A handoff, and every move that it can make: requested -> verified -> acting -> resuming -> done."""

from typing import Any

from django.db import models

from fleet import clock
from fleet.models import Agent, Binding, Session
from handoffs.actions import Action
from handoffs.models.archive import Snapshot
from handoffs.models.workflows import HistoryLine, Rule, Workflow, WorkflowQuerySet, common_rules


class State(models.TextChoices):
    REQUESTED = "requested"
    VERIFIED = "verified"
    ACTING = "acting"
    RESUMING = "resuming"
    DONE = "done"
    HELD = "held"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Move(models.TextChoices):
    """The label is what the history says."""

    BEGIN = "begin", "The handoff began."
    ASK = "ask", "The agent was asked for a snapshot."
    REFUSE = "refuse", "A snapshot was refused."
    VERIFY = "verify", "The snapshot was verified and archived."
    QUEUE_COMMAND = "queue-command", "The runtime's command was queued."
    ACT = "act", "The action began."
    END_PROCESS = "end-process", "The worker set out to end the process."
    RETIRE_PROCESS = "retire-process", "The old process is gone."
    LAUNCH = "launch", "The worker set out to start a process."
    RESUME = "resume", "The action ended."
    QUEUE_PROMPT = "queue-prompt", "The resume prompt was queued."
    FINISH = "finish", "The resume prompt was delivered."
    LEAVE_TO_TRANSFER = "to-transfer", "The rest is for a transfer, so no resume prompt is typed."
    FALL_ASLEEP = "fall-asleep", "The agent is asleep."
    LEAVE_TO_PERSON = "leave-to-person", "The rest is for the person beside the agent."
    HOLD = "hold", "It was held."
    TIME_OUT = "time-out", "It was held at its deadline."
    GO_ON = "go-on", "The obstacle went."
    RETRY = "retry", "It was retried."
    REPEAT_ACTION = "repeat-action", "The action is to be tried again."
    FAIL = "fail", "It failed."
    CANCEL = "cancel", "It was cancelled."
    DISMISS = "dismiss", "The failure was dismissed."


REQUESTED, VERIFIED = State.REQUESTED, State.VERIFIED
ACTING, RESUMING = State.ACTING, State.RESUMING
STAGES = (REQUESTED, VERIFIED, ACTING, RESUMING)
LIVE = ("requested", "verified", "acting", "resuming", "held")
STOPPED = "stopped"  # the reason of one whose agent has met a limit or an API error

MOVES = common_rules(STAGES) | {
    # A snapshot can go stale until the moment that its process is ended.
    Move.ASK: Rule((REQUESTED, VERIFIED, ACTING), to=REQUESTED),
    Move.REFUSE: Rule((REQUESTED,), to=REQUESTED),
    Move.VERIFY: Rule((REQUESTED,), to=VERIFIED),
    Move.QUEUE_COMMAND: Rule((VERIFIED,), to=VERIFIED),
    Move.ACT: Rule((VERIFIED,), to=ACTING),
    Move.END_PROCESS: Rule((ACTING,), to=ACTING, claims=20),
    Move.RETIRE_PROCESS: Rule((ACTING,), to=ACTING, claims=60),
    Move.LAUNCH: Rule((ACTING,), to=ACTING, claims=60),
    Move.RESUME: Rule((ACTING,), to=RESUMING),
    Move.QUEUE_PROMPT: Rule((RESUMING,), to=RESUMING),
    Move.FINISH: Rule((RESUMING,), to=State.DONE),
    Move.LEAVE_TO_TRANSFER: Rule((VERIFIED, RESUMING), to=State.DONE),
    Move.FALL_ASLEEP: Rule((ACTING,), to=State.DONE),
    Move.LEAVE_TO_PERSON: Rule((VERIFIED, ACTING), to=State.DONE),
    Move.REPEAT_ACTION: Rule((ACTING,), to=VERIFIED, only_if=State.HELD),
}
WAITING_FOR = {
    REQUESTED: "No valid snapshot has arrived.",
    VERIFIED: "The pane has not been free for the action.",
    ACTING: "Nothing shows that the action has ended.",
    RESUMING: "The resume prompt has not been delivered.",
}


class HandoffQuerySet(WorkflowQuerySet["Handoff"]):
    pass


class Handoff(Workflow):
    """One cycle of one agent: a snapshot, an action, and a resume prompt."""

    NOUN = "handoff"
    STAGES = STAGES
    MOVES = MOVES
    State = State
    Move = Move

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="handoffs")
    session = models.ForeignKey(Session, models.PROTECT, null=True, related_name="handoffs")
    binding = models.ForeignKey(Binding, models.PROTECT, null=True, related_name="+")
    action = models.CharField(max_length=16)
    form = models.CharField(max_length=16, default="standard")
    next_runtime = models.CharField(max_length=16, default="")
    requested_by = models.CharField(max_length=64, default="")  # empty if the agent began it
    nonce = models.CharField(max_length=64)
    path = models.TextField(default="")

    state = models.CharField(max_length=12, choices=State, default=State.REQUESTED, db_index=True)
    stage = models.CharField(max_length=12, choices=State, default=State.REQUESTED)
    claimed_until = models.DateTimeField(null=True)  # while the worker ends or starts a process
    causes = models.JSONField(default=list)  # of the latest refusal
    refusals = models.PositiveSmallIntegerField(default=0)
    reasks = models.PositiveSmallIntegerField(default=0)
    held_seconds = models.FloatField(default=0)

    asked_at = models.DateTimeField(default=clock.now)
    written_at = models.DateTimeField(null=True)
    verified_at = models.DateTimeField(null=True)
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, null=True, related_name="handoffs")
    end_evidence = models.TextField(default="")

    objects = HandoffQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_live_handoff", fields=["agent"], condition=models.Q(state__in=LIVE)
            )
        ]
        indexes = [models.Index(fields=["created_at", "state"], name="handoffs_by_time")]

    @classmethod
    def live(cls, agent: Agent) -> "Handoff | None":
        rows = agent.handoffs.filter(state__in=LIVE).select_related("send")
        return next(iter(rows), None)

    @property
    def agents(self) -> list[Agent]:
        return [self.agent]

    @property
    def source(self) -> str:
        return str(self.agent)

    @property
    def waits_for(self) -> str:
        return self.agent.trouble or WAITING_FOR[State(self.stage)]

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
    def is_carrying_out(self) -> bool:
        """Its action has begun, and it goes on to the resume prompt by itself."""
        return self.action_begun and not self.halted

    @property
    def reserves_pane(self) -> bool:
        """One that is held before its action lets an operator talk to the agent."""
        return self.state != State.HELD or self.is_carrying_out

    def save_move(self, rule: Rule, changes: dict[str, Any]) -> bool:
        if rule.interrupts and self.is_claimed:
            return False
        changes["claimed_until"] = clock.after(rule.claims) if rule.claims else None
        if self.state == State.HELD:
            held = changes["changed_at"] - self.changed_at
            changes["held_seconds"] = self.held_seconds + held.total_seconds()
        self.agent.lock()
        return super().save_move(rule, changes)


class HandoffMove(HistoryLine):
    LABELS = Move

    handoff = models.ForeignKey(Handoff, models.CASCADE, related_name="moves")
