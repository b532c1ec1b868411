"""Finding stored rescues."""

from django.db.models import QuerySet

from fleet.access import Caller
from handoffs.models import Rescue
from handoffs.snapshots import names


def log(caller: Caller, agent: str = "") -> QuerySet[Rescue]:
    """Those that say something, newest first. An agent reads its own, and a lead its team's too."""
    rescues = caller.overseen(Rescue.objects.select_related("agent", "successor")).exclude(text="")
    return rescues.filter(agent__name=names.agent_named(agent)) if agent else rescues
