"""Who wrote an entry of an agent's memory. An empty author is the agent itself."""

from fleet.access import Caller
from fleet.models import Agent, AuditEntry


def author_of(caller: Caller) -> str:
    return "" if caller.agent else caller.name


def name_of(agent: Agent, author: str) -> str:
    return author or agent.name


def audit(agent: Agent, author: str, what: str, detail: str) -> None:
    AuditEntry.objects.create(
        who=name_of(agent, author), what=what, subject=agent.name, detail=detail
    )
