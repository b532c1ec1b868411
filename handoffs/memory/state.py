"""Values that an agent keeps for its later sessions."""

from fleet import clock
from fleet.models import Agent
from handoffs.memory.limits import checked, make_room
from handoffs.models import StateValue


def set_value(agent: Agent, key: str, value: str, author: str) -> None:
    """An empty value removes the key."""
    others = agent.values.exclude(key=key)
    if not value:
        agent.values.filter(key=key).delete()
        return
    make_room(others, "state values")
    fields = {"value": checked(value), "author": author, "created_at": clock.now()}
    StateValue.objects.update_or_create(agent=agent, key=key, defaults=fields)
