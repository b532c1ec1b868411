"""Whether a handoff's action would still lose nothing. This runs on the agent's host."""

from datetime import datetime

from fleet import agents, clock
from fleet.models import Agent, Send
from fleet.terminal import local
from handoffs.cycle.verify import Activity
from handoffs.formats import findings
from handoffs.models import Handoff

State = Handoff.State
TYPED_ACTIONS = ("compact", "clear")


def guard(send: Send) -> str:
    """Asked just before the paste, and again just before Enter."""
    if not (handoff := Handoff.live(send.agent)):
        return ""
    if handoff.send_id != send.pk:
        reserved = handoff.reserves_pane and not send.typed
        return f"Handoff {handoff.pk} has reserved the pane." if reserved else ""
    if handoff.stage not in (State.VERIFIED, State.ACTING):
        return ""
    handoff.agent = agents.everyone().get(pk=send.agent_id)
    return "The agent has worked since its snapshot." if is_stale(handoff) else obstacle(handoff)


def activity(agent: Agent) -> Activity:
    """What the hooks reported, and what they noted on this host while the server was away."""

    def later(reported: datetime | None, mark: str) -> datetime | None:
        age = local.trail_age(agent.binding.process_key, mark) if agent.binding else None
        return max(filter(None, [reported, None if age is None else clock.ago(age)]), default=None)

    marks = ("prompt", "tool", "turn-end", "followed")
    return Activity(*map(later, Activity.reported(agent), marks))


def is_stale(handoff: Handoff) -> bool:
    assert handoff.written_at and handoff.verified_at
    done = activity(handoff.agent)
    prompted = done.prompted is not None and done.prompted > handoff.verified_at
    return prompted or done.went_on_after(handoff.written_at)


def obstacle(handoff: Handoff) -> str:
    """Shells and schedules outlive a compact or a clear. Nothing outlives its process."""
    lost = [
        f"{task['kind']} {task['label']}"
        for task in handoff.agent.background
        if task["kind"] == "subagent" or handoff.action not in TYPED_ACTIONS
    ]
    return (
        f"The {handoff.action} would lose running work: {findings.some(lost, 5)}." if lost else ""
    )
