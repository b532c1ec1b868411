import uuid
from typing import Any

from django.conf import settings
from django.db import models, transaction
from django.db.models import F, Q
from django.urls import reverse

from fleet import clock
from fleet.models import Agent, Send, Session
from fleet.models.base import Record
from handoffs.cycle.moves import IllegalMove
from handoffs.models.archive import Snapshot, Spool
from handoffs.models.cycle import Handoff, HistoryLine
from handoffs.transfers.moves import LIVE, MOVES, STAGES, STOPPED, Move, State

IS_LIVE = Q(state__in=[state.value for state in LIVE])


class TransferQuerySet(models.QuerySet["Transfer"]):
    def live(self) -> "TransferQuerySet":
        return self.filter(IS_LIVE)

    def handed(self) -> "TransferQuerySet":
        """Those by which the work changed hands, in that order."""
        return self.filter(handed_at__isnull=False).order_by("handed_at", "pk")

    def of_work(self) -> "TransferQuerySet":
        """Without spools. An agent that sends one gives nothing up."""
        return self.filter(spool=None)

    def involving(self, agent: Agent) -> "TransferQuerySet":
        return self.filter(Q(giver=agent) | Q(taker=agent))

    def brief(self) -> "TransferQuerySet":
        """For lists: with both agents, and without the long texts."""
        return self.select_related("giver", "taker").defer("asked", "account", "briefing")


class Transfer(Record):
    """A handoff from one agent to another. It changes only by the moves in `transfers.moves`."""

    State = State

    # A spool that a person wrote has no giver.
    giver = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="transfers_given")
    taker = models.ForeignKey(Agent, models.PROTECT, related_name="transfers_taken")
    spool = models.ForeignKey(Spool, models.PROTECT, null=True, related_name="transfers")
    work = models.UUIDField(default=uuid.uuid4, db_index=True)  # the same as it is passed on
    note = models.TextField(default="")
    requested_by = models.CharField(max_length=64)
    automatic = models.BooleanField(default=False)  # a usage limit began it

    state = models.CharField(max_length=12, choices=State, default=State.REQUESTED, db_index=True)
    stage = models.CharField(max_length=12, choices=State, default=State.REQUESTED)
    version = models.PositiveIntegerField(default=0)
    halted = models.BooleanField(default=False)  # held, and only a person can move it on
    dismissed = models.BooleanField(default=False)  # failed, and a person has seen that
    reason = models.CharField(max_length=32, default="")
    detail = models.TextField(default="")
    deadline = models.DateTimeField()
    changed_at = models.DateTimeField(default=clock.now)

    # The giver's side
    handoff = models.OneToOneField(Handoff, models.PROTECT, null=True, related_name="transfer")
    why_rescued = models.TextField(default="")  # why the giver wrote no snapshot for it
    packed_at = models.DateTimeField(null=True)
    session = models.ForeignKey(Session, models.PROTECT, null=True, related_name="transfers_given")
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, null=True, related_name="transfers")
    asked = models.JSONField(default=list)  # what people asked of each agent that held the work
    account = models.TextField(default="")  # derived from the giver's transcript
    whereabouts = models.JSONField(default=list)  # lines that say where the work lies
    giver_told_at = models.DateTimeField(null=True)  # with a person's prompt, which frees it

    # The taker's side
    wake = models.ForeignKey(Handoff, models.PROTECT, null=True, related_name="+")
    handed_at = models.DateTimeField(null=True)
    taker_session = models.ForeignKey(
        Session, models.PROTECT, null=True, related_name="transfers_taken"
    )
    carried = models.JSONField(default=dict)  # ids of the rows that went with the work
    briefing = models.TextField(default="")  # exactly what the taker was given
    purged_at = models.DateTimeField(null=True)  # when a purge last took words out of that
    send = models.ForeignKey(Send, models.PROTECT, null=True, related_name="+")

    objects = TransferQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_live_transfer_from", fields=["giver"], condition=IS_LIVE & Q(spool=None)
            ),
            models.UniqueConstraint(
                name="one_live_transfer_to", fields=["taker"], condition=IS_LIVE
            ),
            models.UniqueConstraint(
                name="one_live_transfer_of_a_spool", fields=["spool"], condition=IS_LIVE
            ),
            models.CheckConstraint(
                name="work_goes_to_another",
                condition=Q(spool__isnull=False) | Q(giver__isnull=False) & ~Q(giver=F("taker")),
            ),
            models.CheckConstraint(
                name="work_is_with_one_agent",
                condition=Q(handed_at__isnull=False, state__in=["handed", "held", "done"])
                | Q(handed_at=None) & ~Q(state__in=["handed", "done"]),
            ),
        ]

    def __str__(self) -> str:
        return f"transfer {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("transfer", args=[self.pk])

    @property
    def is_live(self) -> bool:
        return self.state in LIVE

    @property
    def can_be_settled(self) -> bool:
        return self.is_live or (self.state == State.FAILED and not self.dismissed)

    @property
    def holder(self) -> Agent | None:
        """Who has the work, as far as this transfer goes. A spool waits with nobody."""
        if self.handed_at:
            return self.taker
        return None if self.spool_id else self.giver

    @property
    def source(self) -> str:
        return f"spool {self.spool.name}" if self.spool else str(self.giver)

    def lock(self) -> None:
        """Take both agents until the transaction ends, and read the row again."""
        lock_agents(self.giver, self.taker)
        self.refresh_from_db(from_queryset=Transfer.objects.select_for_update(no_key=True))

    def make(
        self, move: Move, reason: str = "", detail: str = "", by: str = "", **values: Any
    ) -> bool:
        """Make a move and record it. False if the transfer is over, or someone moved it first."""
        if not self.may_make(move):
            return False
        changes = self.changes_of(move, reason, detail) | values
        with transaction.atomic():
            if not self.change({"version": self.version}, **changes):
                return False
            self.record(move, reason, detail, by)
        return True

    def may_make(self, move: Move) -> bool:
        rule = MOVES[move]
        if self.stage not in rule.stages:
            raise IllegalMove(f"A transfer that got as far as {self.stage} cannot {move}.")
        return self.state == rule.only_if if rule.only_if else self.is_live

    def changes_of(self, move: Move, reason: str, detail: str) -> dict[str, Any]:
        state = MOVES[move].to or self.stage
        changes = {"state": state, "version": self.version + 1, "changed_at": clock.now()}
        if state in STAGES:
            deadline = clock.after(settings.FLEET_HANDOFF_STEP_SECONDS)
            changes |= {"stage": state, "deadline": deadline, "reason": "", "detail": ""}
        elif self.is_live:  # the row says why it has stopped; the history says why it moved
            changes |= {"reason": reason, "detail": detail if state in STOPPED else ""}
        return changes | {"halted": False}

    def record(self, move: Move, reason: str = "", detail: str = "", by: str = "") -> None:
        self.moves.create(move=move, state=self.state, reason=reason, detail=detail, by=by)

    def hold(self, reason: str, detail: str, halt: bool = False) -> bool:
        """Unless halted, the transfer still goes on by itself when its obstacle goes."""
        if (self.state, self.reason, self.halted) == (State.HELD, reason, halt):
            return False
        return self.make(Move.HOLD, reason, detail, halted=halt)


def lock_agents(*agents: Agent | None) -> None:
    """Always in the same order, so that two transfers between them cannot deadlock."""
    for agent in sorted(filter(None, agents), key=lambda agent: agent.pk):
        agent.lock()


class TransferMove(HistoryLine):
    transfer = models.ForeignKey(Transfer, models.CASCADE, related_name="moves")

    @property
    def text(self) -> str:
        return f"{Move(self.move).label} {self.detail}".strip()
