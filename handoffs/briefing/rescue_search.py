"""Finding stored rescues."""

from django.db.models import QuerySet

from fleet.access import Caller
from handoffs.models import Rescue
from handoffs.snapshots import names


def visible_to(caller: Caller) -> QuerySet[Rescue]:
    """An agent reads only its own, and a lead its team's too."""
    return caller.overseen(Rescue.objects.select_related("agent", "successor"))


def log(caller: Caller, agent: str = "") -> QuerySet[Rescue]:
    """Those that say something, newest first."""
    rescues = visible_to(caller).exclude(text="")
    return rescues.filter(agent__name=names.agent_named(agent)) if agent else rescues
