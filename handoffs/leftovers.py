"""Released names that only other people's programs still call."""

import re
from typing import TYPE_CHECKING, Any, cast

from fleet.terminal.secrets import SHAPES
from handoffs.actions import Action
from handoffs.cycle.moves import MOVES, IllegalMove, Move, State

if TYPE_CHECKING:
    from fleet.models import Agent
    from handoffs.models import Autopilot, Handoff, Snapshot

SECRET = re.compile(
    "|".join(
        f"(?{'i' if any_case else ''}:{pattern.pattern.replace('?P<secret>', '')})"
        for pattern, any_case in SHAPES
    )
)
SECRET_HINT = re.compile("")  # any line may hold one
TYPED_ACTIONS = tuple(action for action in Action.requestable() if action.keeps_process)


def pause(agent: "Agent", setting: "Autopilot", why: str) -> None:
    from handoffs.cycle import policies

    policies.pause(agent, why)


def findings_of(snapshot: "Snapshot") -> list[dict[str, Any]]:
    from handoffs.api.snapshots import FindingOut

    return [FindingOut.from_orm(finding).model_dump() for finding in snapshot.findings.all()]


class MovesByState:
    """Moves a handoff by naming the state that it should reach, if the table has a way there."""

    def move(self, state: str, **values: Any) -> bool:
        handoff = cast("Handoff", self)
        values.pop("stage", None)
        if state == handoff.stage and handoff.state == State.HELD:
            return handoff.make(Move.GO_ON, **values)
        for move, rule in MOVES.items():
            if rule.to == state and handoff.stage in rule.stages and not rule.claims:
                return handoff.make(move, **values)
        raise IllegalMove(f"No move leads from {handoff.stage} to {state}.")

    def proceed(self, stage: str, **values: Any) -> bool:
        return self.move(stage, **values)

    def announce(self, state: str, **values: Any) -> bool:
        return self.move(state, **values)
