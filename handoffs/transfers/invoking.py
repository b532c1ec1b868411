"""The giver's skill. A sandboxed agent cannot reach the server, so its hook begins the transfer."""

from fleet import agents
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Role
from fleet.reports import HookEvent, Reply
from fleet.terminal.runtime import Event
from handoffs.cycle import hooks
from handoffs.formats import skills
from handoffs.transfers import beginning


def on_event(agent: Agent, event: HookEvent) -> Reply | None:
    if event.event != Event.PROMPT or not event.is_heard or not event.is_news or agent.is_manual:
        return None
    invoked = skills.TRANSFER_INVOKED.match(event.prompt)
    if not invoked or not invoked["taker"]:
        return None
    caller = Caller(agent.name, Role.AGENT, agent)
    try:
        transfer = beginning.request(caller, agent, agents.find(invoked["taker"]), invoked["note"])
    except Problem as problem:
        refusal = f"The transfer cannot begin, so write no snapshot. Tell the user: {problem}"
        return Reply(context=refusal)
    assert transfer.handoff
    return Reply(context=hooks.in_its_mode(hooks.instructions(transfer.handoff), event))
