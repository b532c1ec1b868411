"""How the last seven days went, for the head of the board."""

from django.db.models import Sum

from fleet import clock
from fleet.models import Session
from fleet.text.moments import span
from handoffs.actions import Action
from handoffs.models import Handoff

WEEK = 7 * 86400


def week_in_figures() -> dict[str, int | str]:
    handoffs = Handoff.objects.filter(created_at__gt=clock.ago(WEEK))
    sessions = Session.objects.filter(created_at__gt=clock.ago(WEEK))
    held = handoffs.aggregate(seconds=Sum("held_seconds", default=0))["seconds"]
    # A hold is added to `held_seconds` only when it ends.
    starts = Handoff.objects.filter(state=Handoff.State.HELD).values_list("changed_at", flat=True)
    held += sum((clock.now() - start).total_seconds() for start in starts)
    return {
        "done": handoffs.filter(state=Handoff.State.DONE).exclude(action=Action.WAKE).count(),
        "unplanned": sessions.filter(cause__in=[Session.UNPLANNED, "cleared"]).count(),
        "held": span(held),
    }
