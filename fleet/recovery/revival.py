"""Revival as people ask for it. The host's worker does it, in `fleet.recovery.reviving`."""

from typing import NamedTuple

from fleet import agents, jobs
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, AuditEntry, Worker

WAIT_SECONDS = 100  # a refused conversation is followed by a fresh start


class Revivable(NamedTuple):
    names: list[str]
    silent_hosts: list[str]  # they have agents, and no worker of theirs has answered


def check(agent: Agent) -> None:
    if agents.in_service(agent).is_manual:
        raise Problem("manual-agent", f"{agent} runs outside tmux, so we cannot start it.")
    agents.refuse_if_asleep(agent)
    agents.need_launch_command(agent, agent.runtime)


def revive(caller: Caller, agent: Agent) -> str:
    """Returns a sentence on how it came back."""
    check(agent)
    jobs.Revive(agent.pk, caller.name).ask_at_pane_of(agent, wait=WAIT_SECONDS)
    audited = AuditEntry.objects.filter(what="revive", subject=agent.name).latest("pk")
    return f"It was revived {audited.detail}."


def revivable() -> Revivable:
    """The hosts are asked, since the rows may not know yet that one was rebooted."""
    hosts = set(Agent.objects.exclude(binding=None).values_list("host", flat=True))
    served = Worker.served_hosts()
    names = []
    for host in sorted(served):
        names += jobs.FindRevivable().ask(host, wait=20)
    return Revivable(sorted(names), sorted(hosts - served))
