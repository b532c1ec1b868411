from typing import Annotated, Any

from ninja import Field, Schema

from fleet import agents
from fleet.access import Caller
from fleet.agents.operations import AgentOut, record
from fleet.attention import recovery_policy
from fleet.models import RecoveryPolicy
from fleet.recovery import revival
from fleet.web.api import OPERATORS, PEOPLE, Name
from fleet.web.declaring import AgentName, Offer, command, operation

Minutes = Annotated[
    int | None,
    Field(ge=0, le=recovery_policy.MOST_FALLBACK_MINUTES),
    "How many minutes make a limit long; 30 until you set it",
]


class RecoveryOut(Schema):
    mode: str
    agent: str | None = Field(None, alias="agent.name", description="Null for the fleet's.")
    fallback: str | None = Field(None, alias="fallback.name")
    fallback_runtime: str = Field(description="Of a new agent that takes the work; or empty.")
    fallback_minutes: int


class RevivedOut(AgentOut, populate_by_name=True):
    revival: str = Field(description="Whether it is in its own conversation, or a new one.")


class RevivableOut(Schema):
    names: list[str]
    silent_hosts: list[str] = Field(description="They have agents, but no worker to ask.")


@operation("GET /recovery", PEOPLE, RecoveryOut)
def show_recovery(agent: AgentName = "") -> RecoveryPolicy:
    """The settings in force for an agent, or for the fleet."""
    return recovery_policy.policy_of(agents.find(agent) if agent else None)


@command("recovery [MODE]", renamed={"fallback_minutes": "fallback_after"})
@operation("POST /recovery", OPERATORS, RecoveryOut)
def set_recovery(
    caller: Caller,
    mode: Annotated[Name, Offer(("alert", "auto", "inherit"))],
    agent: Annotated[AgentName, "For this agent; the fleet by default"] = "",
    fallback: Annotated[AgentName | None, "Who takes the work in a long limit; '' for none"] = None,
    fallback_runtime: Annotated[Name | None, "Or: a new agent of this runtime takes it"] = None,
    fallback_minutes: Minutes = None,
) -> RecoveryPolicy:
    """Set what follows a usage limit, an API error or a crash."""
    whose = agents.find(agent) if agent else None
    return recovery_policy.configure(
        caller, whose, mode, fallback, fallback_minutes, fallback_runtime
    )


@operation("GET /revivable", OPERATORS, RevivableOut)
def list_revivable() -> dict[str, Any]:
    """The agents that have crashed or are gone."""
    return revival.revivable()._asdict()


@command("revive [NAME]")
@operation("POST /agents/{name}/revive", OPERATORS, RevivedOut)
def revive_agent(caller: Caller, name: AgentName) -> dict[str, Any]:
    """Answers once the agent's new process shows its first screen."""
    how = revival.revive(caller, agents.find(name))
    return record(agents.find(name)) | {"revival": how}
