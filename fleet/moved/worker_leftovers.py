"""Released names that nothing of ours calls any more."""

from typing import Any

from fleet import console, dispatch, jobs
from fleet.access import Caller
from fleet.models import Agent, Send


def ask_about(agent: Agent, kind: str, wait: float, /, **arguments: Any) -> Any:
    return dispatch.ask(kind, agent.host, agent.socket_path, wait, agent_id=agent.pk, **arguments)


def on_screen(caller: Caller, agent: Agent, screen: str, kind: str, **arguments: object) -> None:
    job_type: Any = jobs.declared[kind]
    job = job_type(agent.pk, console.binding_of(agent).fingerprint, caller.name, **arguments)
    audited_as = ", ".join(f"{name} {value}" for name, value in arguments.items())
    console.do_on_screen(caller, agent, screen, job, audited_as)


def in_the_composer(agent: Agent) -> Send | None:
    return agent.sends.filter(state__in=Send.OPEN).exclude(step=Send.Step.WAITING).first()
