"""Every move that a transfer can make. `Transfer.make` follows this table, and nothing else does.

    requested -> packed -> handed -> done

As with a handoff, that line is the *stage*, and the *state* is the same word unless the transfer is
held, has failed or was cancelled. The work changes hands in one move, `HAND_OVER`.
"""

from typing import NamedTuple

from django.db import models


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
    HAND_OVER = "hand-over", "The work went to the taker."
    QUEUE_PROMPT = "queue-prompt", "The taker's prompt was queued."
    PROMPT_AGAIN = "prompt-again", "The taker's prompt was never typed, so it gets another."
    BRIEF = "brief", "The briefing went with the prompt."  # a line of history, and no move
    FINISH = "finish", "The taker's prompt was delivered."
    LEAVE_TO_PERSON = "leave-to-person", "The rest is for the person beside the taker."
    HOLD = "hold", "It was held."
    GO_ON = "go-on", "The obstacle went."
    RETRY = "retry", "It was retried."
    FAIL = "fail", "It failed, and the work stays with the giver."
    CANCEL = "cancel", "It was cancelled, and the work stays with the giver."
    DISMISS = "dismiss", "The failure was dismissed."


class Rule(NamedTuple):
    stages: tuple[State, ...]  # at which the move may be made
    to: State | None  # None leads back to the stage that the transfer is at
    only_if: State | None = None  # the state that it must be in; any live one otherwise


REQUESTED, PACKED, HANDED = State.REQUESTED, State.PACKED, State.HANDED
STAGES = (REQUESTED, PACKED, HANDED)
LIVE = (*STAGES, State.HELD)
STOPPED = (State.HELD, State.FAILED, State.CANCELLED)

MOVES = {
    Move.ASK: Rule((REQUESTED,), to=REQUESTED),
    Move.PACK: Rule((REQUESTED,), to=PACKED),
    Move.UNPACK: Rule((REQUESTED, PACKED), to=REQUESTED),
    Move.WAKE: Rule((PACKED,), to=PACKED),
    Move.HAND_OVER: Rule((PACKED,), to=HANDED),
    Move.QUEUE_PROMPT: Rule((HANDED,), to=HANDED),
    Move.PROMPT_AGAIN: Rule((HANDED,), to=HANDED),
    Move.FINISH: Rule((HANDED,), to=State.DONE),
    Move.LEAVE_TO_PERSON: Rule((HANDED,), to=State.DONE),
    Move.HOLD: Rule(STAGES, to=State.HELD),
    Move.GO_ON: Rule(STAGES, to=None, only_if=State.HELD),
    Move.RETRY: Rule(STAGES, to=None, only_if=State.HELD),
    Move.FAIL: Rule(STAGES, to=State.FAILED),
    Move.CANCEL: Rule(STAGES, to=State.CANCELLED),
    Move.DISMISS: Rule(STAGES, to=State.FAILED, only_if=State.FAILED),
}
