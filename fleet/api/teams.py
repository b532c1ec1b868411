from ninja import Field, Router, Schema

from fleet import agents, appointments, teams
from fleet.api.base import Name, Request
from fleet.inputs import Input
from fleet.models import Agent

router = Router()


class LeadIn(Input):
    lead: bool = True


class CoordinatorIn(Input):
    coordinator: Name = Field(description="An agent or a person. Empty for none.")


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


@router.post("/agents/{name}/lead", response=PlaceOut)
def set_lead(request: Request, name: str, body: LeadIn) -> Agent:
    """Let an agent direct those whose coordinator it is, or take that away."""
    agent = agents.find(name)
    appointments.set_lead(request.caller, agent, body.lead)
    return agent


@router.post("/agents/{name}/coordinator", response=PlaceOut)
def set_coordinator(request: Request, name: str, body: CoordinatorIn) -> Agent:
    agent = agents.find(name)
    appointments.set_coordinator(request.caller, agent, body.coordinator)
    return agent
