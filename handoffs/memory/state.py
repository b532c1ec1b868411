"""Values that an agent keeps for its later sessions."""

from fleet.models import Agent
from handoffs.limits import make_room, one_writer
from handoffs.memory import authors, verbatim


def set_value(agent: Agent, key: str, value: str, author: str) -> bool:
    """An empty value removes the key. False if it was so already."""
    if value:
        value = verbatim(value)
    with one_writer(agent):
        old = agent.values.filter(key=key).first()
        if value == (old.value if old else ""):
            return False
        if old:
            if old.author != author:  # the audit log keeps what is taken from another
                detail = f"{key} = {old.value} (from {authors.name_of(agent, old.author)})"
                authors.audit(agent, author, "replace value" if value else "remove value", detail)
            old.delete()
        if value:
            make_room(agent.values.all(), "state values")
            agent.values.create(key=key, value=value, author=author)
    return True
