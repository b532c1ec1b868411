from typing import Any

from ninja import Field, Router, Schema

from fleet import agents, recovery
from fleet.api.agents import AgentOut, record
from fleet.api.base import PEOPLE, Name, Request
from fleet.inputs import Input
from fleet.models import RecoveryPolicy
from fleet.recovery import revival

router = Router()


class RecoveryIn(Input):
    mode: Name
    agent: Name = ""
    fallback: Name | None = Field(None, description="An agent's name, or empty for none.")
    fallback_minutes: int | None = Field(None, ge=0, le=recovery.MOST_FALLBACK_MINUTES)


class RecoveryOut(Schema):
    mode: str
    agent: str | None = Field(None, alias="agent.name", description="Null for the fleet's.")
    fallback: str | None = Field(None, alias="fallback.name")
    fallback_minutes: int


class RevivedOut(AgentOut, populate_by_name=True):
    revival: str = Field(description="Whether it is in its own conversation, or a new one.")


class RevivableOut(Schema):
    names: list[str]
    silent_hosts: list[str] = Field(description="They have agents, but no worker to ask.")


@router.get("/recovery", auth=PEOPLE, response=RecoveryOut)
def show_recovery(request: Request, agent: str = "") -> RecoveryPolicy:
    """The settings in force for an agent, or for the fleet."""
    return recovery.policy_of(agents.find(agent) if agent else None)


@router.post("/recovery", response=RecoveryOut)
def set_recovery(request: Request, body: RecoveryIn) -> RecoveryPolicy:
    agent = agents.find(body.agent) if body.agent else None
    return recovery.configure(
        request.caller, agent, body.mode, body.fallback, body.fallback_minutes
    )


@router.get("/revivable", response=RevivableOut)
def list_revivable(request: Request) -> dict[str, Any]:
    """The agents that have crashed or are gone."""
    return revival.revivable()._asdict()


@router.post("/agents/{name}/revive", response=RevivedOut)
def revive_agent(request: Request, name: str) -> dict[str, Any]:
    """Answers once the agent's new process shows its first screen."""
    how = revival.revive(request.caller, agents.find(name))
    return record(agents.find(name)) | {"revival": how}
