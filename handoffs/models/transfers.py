"""A transfer, and every move that it can make: requested -> packed -> handed -> done.

The work changes hands in one move, `HAND_OVER`.
"""

import uuid
from datetime import datetime

from django.db import models
from django.db.models import F, Q

from fleet.models import Agent, Session
from fleet.models.base import Record
from handoffs.models.archive import Snapshot, Spool
from handoffs.models.cycle import Handoff
from handoffs.models.workflows import HistoryLine, Rule, Workflow, WorkflowQuerySet, common_rules


class State(models.TextChoices):
    REQUESTED = "requested"  # the giver's snapshot or rescue is awaited
    PACKED = "packed"  # the giver has stopped, and the taker is awaited
    HANDED = "handed"  # the taker has the work, and its prompt is on the way
    DONE = "done"
    HELD = "held"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Move(models.TextChoices):
    """The label is what the history says."""

    BEGIN = "begin", "The transfer began."
    ASK = "ask", "The giver was asked for a snapshot."
    PACK = "pack", "What the taker will read was gathered."
    UNPACK = "unpack", "The giver went on working, so it will be asked again."
    WAKE = "wake", "The taker is being woken."
    START = "start", "The taker is being started."
    HAND_OVER = "hand-over", "The work went to the taker."
    QUEUE_PROMPT = "queue-prompt", "The taker's prompt was queued."
    PROMPT_AGAIN = "prompt-again", "The taker's prompt was never typed, so it gets another."
    BRIEF = "brief", "The briefing went with the prompt."  # a line of history, and no move
    FINISH = "finish", "The taker's prompt was delivered."
    LEAVE_TO_PERSON = "leave-to-person", "The rest is for the person beside the taker."
    HOLD = "hold", "It was held."
    TIME_OUT = "time-out", "It was held at its deadline."
    GO_ON = "go-on", "The obstacle went."
    RETRY = "retry", "It was retried."
    FAIL = "fail", "It failed, and the work stays with the giver."
    CANCEL = "cancel", "It was cancelled, and the work stays with the giver."
    DISMISS = "dismiss", "The failure was dismissed."


REQUESTED, PACKED, HANDED = State.REQUESTED, State.PACKED, State.HANDED
STAGES = (REQUESTED, PACKED, HANDED)
IS_LIVE = Q(state__in=[state.value for state in (*STAGES, State.HELD)])

MOVES = common_rules(STAGES) | {
    Move.ASK: Rule((REQUESTED,), to=REQUESTED),
    Move.PACK: Rule((REQUESTED,), to=PACKED),
    Move.UNPACK: Rule((REQUESTED, PACKED), to=REQUESTED),
    Move.WAKE: Rule((PACKED,), to=PACKED),
    Move.START: Rule((PACKED,), to=PACKED),
    Move.HAND_OVER: Rule((PACKED,), to=HANDED),
    Move.QUEUE_PROMPT: Rule((HANDED,), to=HANDED),
    Move.PROMPT_AGAIN: Rule((HANDED,), to=HANDED),
    Move.FINISH: Rule((HANDED,), to=State.DONE),
    Move.LEAVE_TO_PERSON: Rule((HANDED,), to=State.DONE),
}
WAITING_FOR = {
    REQUESTED: "{giver} has not stopped, or has written no snapshot.",
    PACKED: "{taker} has not been free to take it.",
    HANDED: "The prompt for {taker} has not been delivered.",
}


class TransferQuerySet(WorkflowQuerySet["Transfer"]):
    def handed(self, until: datetime | None = None) -> "TransferQuerySet":
        """Those by which the work changed hands, in that order."""
        rows = self.filter(handed_at__lte=until) if until else self.filter(handed_at__isnull=False)
        return rows.order_by("handed_at", "pk")

    def of_work(self) -> "TransferQuerySet":
        """Without spools. An agent that sends one gives nothing up."""
        return self.filter(spool=None)

    def involving(self, agent: Agent) -> "TransferQuerySet":
        return self.filter(Q(giver=agent) | Q(taker=agent))

    def brief(self) -> "TransferQuerySet":
        """For lists: with both agents, and without the long texts."""
        return self.select_related("giver", "taker").defer("briefing")


class Transfer(Workflow):
    """A handoff from one agent, the giver, to another, the taker."""

    NOUN = "transfer"
    STAGES = STAGES
    MOVES = MOVES
    State = State
    Move = Move

    # A spool that a person wrote has no giver.
    giver = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="transfers_given")
    taker = models.ForeignKey(Agent, models.PROTECT, related_name="transfers_taken")
    spool = models.ForeignKey(Spool, models.PROTECT, null=True, related_name="transfers")
    work = models.UUIDField(default=uuid.uuid4, db_index=True)  # the same as it is passed on
    task = models.ForeignKey("Task", models.SET_NULL, null=True, related_name="transfers")
    note = models.TextField(default="")
    requested_by = models.CharField(max_length=64)

    state = models.CharField(max_length=12, choices=State, default=State.REQUESTED, db_index=True)
    stage = models.CharField(max_length=12, choices=State, default=State.REQUESTED)

    # The giver's side
    handoff = models.OneToOneField(Handoff, models.PROTECT, null=True, related_name="transfer")
    why_rescued = models.TextField(default="")  # why the giver wrote no snapshot for it
    packed_at = models.DateTimeField(null=True)
    session = models.ForeignKey(Session, models.PROTECT, null=True, related_name="transfers_given")
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, null=True, related_name="transfers")
    whereabouts = models.JSONField(default=list)  # lines that say where the work lies
    giver_told_at = models.DateTimeField(null=True)  # with a person's prompt, which frees it

    # The taker's side
    starts_taker = models.BooleanField(default=False)  # a new agent, which was added for it
    wake = models.ForeignKey(Handoff, models.PROTECT, null=True, related_name="+")
    handed_at = models.DateTimeField(null=True)
    taker_session = models.ForeignKey(
        Session, models.PROTECT, null=True, related_name="transfers_taken"
    )
    carried = models.JSONField(default=dict)  # ids of the rows that went with the work
    briefing = models.TextField(default="")  # exactly what the taker was given
    purged_at = models.DateTimeField(null=True)  # when a purge last took words out of that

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

    @property
    def agents(self) -> list[Agent]:
        return [self.giver, self.taker] if self.giver else [self.taker]

    @property
    def waits_for(self) -> str:
        return WAITING_FOR[State(self.stage)].format(giver=self.giver, taker=self.taker)

    @property
    def giver_of_work(self) -> Agent | None:
        """None for a spool, whose sender gives nothing up."""
        return None if self.spool_id else self.giver

    @property
    def holder(self) -> Agent | None:
        """Who has the work, as far as this transfer goes. A spool waits with nobody."""
        return self.taker if self.handed_at else self.giver_of_work

    @property
    def source(self) -> str:
        return f"spool {self.spool.name}" if self.spool else str(self.giver)


class TransferMove(HistoryLine):
    LABELS = Move

    transfer = models.ForeignKey(Transfer, models.CASCADE, related_name="moves")


class Bundle(Record):
    """The giver's commits and uncommitted files, for a taker in another worktree."""

    transfer = models.OneToOneField(Transfer, models.CASCADE, related_name="bundle")
    worktree = models.TextField()  # the giver's
    outline = models.JSONField(default=dict)  # a `Packed`, without its pack
    pack = models.BinaryField(default=b"")  # until it is fetched
    fetched_at = models.DateTimeField(null=True)
    outcome = models.TextField(default="")  # of the fetch, or why there is nothing to fetch
