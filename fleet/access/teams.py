"""Who directs whom. A lead's team is the agents whose coordinator it is.

Being named as a coordinator grants nothing until an operator makes that agent a lead. A lead does
not direct itself, nor the team of a lead below it.
"""

from django.db.models import QuerySet

from fleet.errors import Problem
from fleet.models import Agent, User


def is_leading(agent: Agent) -> bool:
    return agent.is_lead and not agent.retired_at


def directs(lead: Agent, agent: Agent) -> bool:
    return is_leading(lead) and agent != lead and agent.coordinator == lead.name


def team_of(lead: Agent) -> QuerySet[Agent]:
    """Every agent that it directs, retired ones too."""
    if not is_leading(lead):
        return Agent.objects.none()
    return Agent.objects.filter(coordinator=lead.name).exclude(pk=lead.pk).order_by("name")


def coordinated_by(agent: Agent) -> QuerySet[Agent]:
    """The agents in service that it directs, or would as a lead."""
    named = Agent.objects.filter(coordinator=agent.name, retired_at=None)
    return named.exclude(pk=agent.pk).order_by("name")


def with_team(agent: Agent) -> list[Agent]:
    return [agent, *team_of(agent)]


def leads() -> QuerySet[Agent]:
    return Agent.objects.filter(is_lead=True, retired_at=None)


def lead_of(agent: Agent) -> Agent | None:
    if not agent.coordinator:
        return None
    return leads().exclude(pk=agent.pk).filter(name=agent.coordinator).first()


def check_coordinator(name: str, of: str) -> None:
    """It is an agent in service or a person, and the agent named `of` is not above it."""
    if name == of:
        raise Problem("own-coordinator", f"{of} cannot be its own coordinator.")
    above = dict(Agent.objects.filter(retired_at=None).values_list("name", "coordinator"))
    if name not in above and not User.objects.filter(name=name, is_active=True).exists():
        detail = f"There is no agent or user {name!r} to be its coordinator. Add that one first."
        raise Problem("no-such-coordinator", detail)
    higher = name
    while higher := above.pop(higher, ""):
        if higher == of:
            detail = f"{of} is above {name} already, so each would direct the other."
            raise Problem("own-coordinator", detail)
