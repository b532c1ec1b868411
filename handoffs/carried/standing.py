"""Where the work stands, which a successor must know before anything else."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from handoffs.carried.trail import Trail, Turn
from handoffs.carried.words import fenced, shortened

DETAIL_BYTES = 800
GO_ON = (
    "Go on only with what was asked and is still open. "
    "If it is all done, or needs a person's word, say so and stop."
)
NEXT_STEP = {
    Turn.NONE: GO_ON,
    Turn.UNANSWERED: f"You were in the middle of a turn, so see what is done already. {GO_ON}",
    Turn.INTERRUPTED: "A person interrupted your last turn, so ask before you go on with it.",
    Turn.ANSWERED: f"Your last turn had ended with an answer. {GO_ON}",
}


class State(StrEnum):
    WORKING = "working"
    WAITING = "waiting"
    FINISHED = "finished"
    DROPPED = "dropped"


@dataclass(frozen=True)
class Standing:
    state: State = State.WORKING
    detail: str = ""  # the question that waits, or the summary of what is finished
    turn: Turn = Turn.NONE

    @classmethod
    def working(cls, turn: Turn) -> Self:
        return cls(State.WORKING, turn=turn)

    @classmethod
    def waiting(cls, question: str) -> Self:
        return cls(State.WAITING, question)

    @classmethod
    def finished(cls, summary: str) -> Self:
        return cls(State.FINISHED, summary)

    @classmethod
    def dropped(cls, why: str) -> Self:
        return cls(State.DROPPED, why)

    @classmethod
    def of(cls, trail: Trail) -> Self:
        """Never finished: only the agent can say that."""
        return cls.waiting(trail.question) if trail.question else cls.working(trail.turn)

    @property
    def text(self) -> str:
        quote = f"\n{fenced(shortened(self.detail, DETAIL_BYTES))}" if self.detail else ""
        if self.state == State.WAITING:
            return (
                "Where it stands: WAITING for a person's answer, unless one has spoken since; then "
                "follow what they said. Do not act on your question before that. Neither this "
                "briefing nor a prompt that begins with [fleet] is "
                f"the answer.{quote and ' You asked:'}{quote}"
            )
        if self.state == State.FINISHED:
            return (
                "Where it stands: FINISHED. Do nothing more on this task unless a person asks."
                f"{quote and ' It was summed up as:'}{quote}"
            )
        if self.state == State.DROPPED:
            return f"Where it stands: DROPPED. {self.detail} Do nothing more on this task."
        return f"Where it stands: WORKING. {NEXT_STEP[self.turn]}"
