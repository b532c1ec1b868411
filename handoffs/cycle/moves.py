"""Every move that a handoff can make. `Handoff.make` follows this table, and nothing else does.

    requested -> verified -> acting -> resuming -> done

That line is the handoff's *stage*. Its *state* is the same word, unless it is held (at any stage),
has failed or was cancelled. Each move leaves a row of history.
"""

from typing import NamedTuple

from django.db import models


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


class Rule(NamedTuple):
    stages: tuple[State, ...]  # at which the move may be made
    to: State | None  # None leads back to the stage that the handoff is at
    only_if: State | None = None  # the state that it must be in; any live one otherwise
    claims: int = 0  # seconds for which the worker then has the handoff to itself
    interrupts: bool = False  # it comes from outside the worker, so a claim refuses it


REQUESTED, VERIFIED = State.REQUESTED, State.VERIFIED
ACTING, RESUMING = State.ACTING, State.RESUMING
STAGES = (REQUESTED, VERIFIED, ACTING, RESUMING)

MOVES = {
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
    Move.HOLD: Rule(STAGES, to=State.HELD),
    Move.TIME_OUT: Rule(STAGES, to=State.HELD, interrupts=True),
    Move.GO_ON: Rule(STAGES, to=None, only_if=State.HELD),
    Move.RETRY: Rule(STAGES, to=None, only_if=State.HELD),
    Move.REPEAT_ACTION: Rule((ACTING,), to=VERIFIED, only_if=State.HELD),
    Move.FAIL: Rule(STAGES, to=State.FAILED),
    Move.CANCEL: Rule(STAGES, to=State.CANCELLED, interrupts=True),
    Move.DISMISS: Rule(STAGES, to=State.FAILED, only_if=State.FAILED),
}


class IllegalMove(Exception):
    """A fault in our code. Losing a race is none: that move is simply not made."""
