"""How the last seven days went, for the head of the board."""

from typing import TypedDict

from django.db.models import Sum

from fleet import clock
from fleet.models import Session
from fleet.text.moments import span
from handoffs.actions import Action
from handoffs.models import Handoff

WEEK = 7 * 86400


class Figures(TypedDict):
    done: int
    unplanned: int
    held: str


def week_in_figures() -> Figures:
    handoffs = Handoff.objects.filter(created_at__gt=clock.ago(WEEK))
    sessions = Session.objects.filter(created_at__gt=clock.ago(WEEK))
    past_holds = handoffs.aggregate(seconds=Sum("held_seconds", default=0))["seconds"]
    return {
        "done": handoffs.filter(state=Handoff.State.DONE).exclude(action=Action.WAKE).count(),
        "unplanned": sessions.filter(cause__in=[Session.UNPLANNED, "cleared"]).count(),
        "held": span(past_holds + seconds_in_present_holds()),
    }


def seconds_in_present_holds() -> float:
    """A hold is added to `held_seconds` only when it ends."""
    held = Handoff.objects.filter(state=Handoff.State.HELD)
    starts = held.values_list("changed_at", flat=True)
    return sum((clock.now() - start).total_seconds() for start in starts)
