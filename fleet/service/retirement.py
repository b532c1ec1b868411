"""Retiring an agent, with all that ends with it."""

from django.db import transaction

from fleet import agents, clock
from fleet.access import Caller, revocation
from fleet.agents import turns
from fleet.models import Agent, Send
from handoffs import tasks
from handoffs.cycle import settling as handoffs
from handoffs.transfers import settling as transfers

WHY = "The agent was retired."


@transaction.atomic
def retire(caller: Caller, agent: Agent) -> None:
    agents.in_service(agent).change(retired_at=clock.now())
    for episode in agent.episodes.filter(cause_stands=True):
        episode.resolve(WHY)
    handoffs.cancel_for_retirement(agent)
    transfers.nudge_for_retirement(agent)
    agents.unbind(agent, WHY)
    turns.cut_off(agent)
    for send in agent.sends.filter(state__in=Send.OPEN):
        agents.fail_send(send, WHY)
    agent.close_session()
    tasks.drop_all(agent, WHY)
    agent.tokens.filter(revoked_at=None).update(revoked_at=clock.now())
    caller.audit("retire", agent)
    revocation.cancel_sends(agent)
