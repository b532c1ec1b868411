"""An operator's say in teams: who is a lead, and whose coordinator it is."""

from django.db import transaction

from fleet import access, agents
from fleet.access import Caller, revocation, teams
from fleet.errors import Problem
from fleet.models import Agent


@transaction.atomic
def set_lead(caller: Caller, agent: Agent, is_lead: bool) -> None:
    if is_lead:
        agents.in_service(agent)
    if agent.change({"is_lead": not is_lead}, is_lead=is_lead):
        caller.audit("make lead" if is_lead else "end lead", agent)
        revocation.cancel_sends(agent)


@transaction.atomic
def set_coordinator(caller: Caller, agent: Agent, name: str) -> None:
    """The name is an agent's or a person's. An empty one leaves the agent in no team."""
    if name:
        access.check_name(name)
    if name == agent.name:
        raise Problem("own-coordinator", f"{agent} cannot be its own coordinator.")
    if name != agents.in_service(agent).coordinator:
        former_lead = teams.lead_of(agent)
        agent.change(coordinator=name)
        caller.audit("set coordinator", agent, name or "none")
        if former_lead:
            revocation.cancel_sends(former_lead)
