"""Values that an agent keeps for its later sessions."""

from fleet.models import Agent
from handoffs.memory import authors
from handoffs.memory.limits import checked, make_room, one_writer
from handoffs.models import StateValue


def set_value(agent: Agent, key: str, value: str, author: str) -> bool:
    """An empty value removes the key. False if it was so already."""
    if value:
        value = checked(value)
    with one_writer(agent):
        old = agent.values.filter(key=key).first()
        if value == (old.value if old else ""):
            return False
        if old:
            remove(old, author, replacement=value)
        if value:
            make_room(agent.values.all(), "state values")
            agent.values.create(key=key, value=value, author=author)
    return True


def remove(old: StateValue, author: str, replacement: str) -> None:
    """The audit log keeps a value that someone other than its author takes away."""
    if old.author != author:
        what = "replace value" if replacement else "remove value"
        detail = f"{old.key} = {old.value} (from {authors.name_of(old.agent, old.author)})"
        authors.audit(old.agent, author, what, detail)
    old.delete()
