"""An untyped send belongs to the agent. When its process ends, it goes to the next one."""

from fleet.errors import Problem
from fleet.models import Agent, Send
from fleet.terminal import runtimes
from fleet.terminal.pasting import pasteable
from fleet.terminal.screen import PaneState


def pass_on(send: Send) -> bool:
    """Give the successor a send whose binding has ended, or fail it. False if it has to wait."""
    if send.agent.retired_at or not send.suits_a_successor:
        send.move(Send.State.FAILED, PaneState.GONE, "The process that it was for has ended.")
        return True
    successor = send.agent.bindings.filter(ended_at=None).first()
    if not successor:
        return False
    try:
        pasteable(send.to_type, runtimes.get(successor.runtime), force=False)
    except Problem as refusal:
        send.move(Send.State.FAILED, refusal.code, f"The runtime has changed. {refusal.detail}")
        return True
    send.move(
        Send.State.QUEUED,
        detail="It goes to the agent's new process.",
        binding=successor,
        capture="",
        expires_at=send.renewed_expiry(),
    )
    return True


def why_it_waits(agent: Agent) -> tuple[str, str]:
    """The reason and the detail of a send to an agent that has no process."""
    if agent.asleep:
        return "asleep", f"It is typed once the agent is awake. Use: fleet wake {agent}"
    return PaneState.EXITED, "It is typed once the agent is launched or bound again."


def outlasts_its_pane(send: Send) -> bool:
    """One that was already told to wait goes on waiting. A new one fails, to tell its sender."""
    return send.suits_a_successor and bool(send.reason)
