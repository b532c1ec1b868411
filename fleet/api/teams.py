from typing import Annotated

from ninja import Field, Schema

from fleet import agents, appointments, teams
from fleet.access import Caller
from fleet.api.base import OPERATORS
from fleet.api.operations import AgentName, command, operation
from fleet.models import Agent


class PlaceOut(Schema):
    """An agent's place among the teams."""

    name: str
    lead: bool = Field(alias="is_lead")
    team: list[str] = Field(description="The agents in service that it directs")
    coordinator: str
    directed_by: str | None = Field(description="Its coordinator, if that is a lead")

    @staticmethod
    def resolve_team(agent: Agent) -> list[str]:
        return [member.name for member in teams.team_of(agent).filter(retired_at=None)]

    @staticmethod
    def resolve_directed_by(agent: Agent) -> str | None:
        lead = teams.lead_of(agent)
        return lead.name if lead else None


@command("agent lead NAME", without="lead")
@operation("POST /agents/{name}/lead", OPERATORS, PlaceOut)
def set_lead(caller: Caller, name: AgentName, lead: bool = True) -> Agent:
    """Let an agent direct the agents whose coordinator it is, or take that away."""
    agent = agents.find(name)
    appointments.set_lead(caller, agent, lead)
    return agent


@command("agent coordinator NAME COORDINATOR")
@operation("POST /agents/{name}/coordinator", OPERATORS, PlaceOut)
def set_coordinator(
    caller: Caller,
    name: AgentName,
    coordinator: Annotated[AgentName, "An agent or a person; '' for none"],
) -> Agent:
    """Name an agent's coordinator. If that is a lead, the agent joins its team."""
    agent = agents.find(name)
    appointments.set_coordinator(caller, agent, coordinator)
    return agent
