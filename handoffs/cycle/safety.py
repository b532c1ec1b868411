"""Whether a handoff's action would still lose nothing. This runs on the agent's host."""

from datetime import timedelta

from fleet import dispatch
from fleet.models import Send
from fleet.text import some
from handoffs.cycle.verify import has_worked_since
from handoffs.models import Handoff
from handoffs.models.cycle import Move, State

SCREEN_LAG = timedelta(seconds=5)  # the watcher may see the snapshot's own turn this late


def guard(send: Send) -> str:
    """Why the send must wait. Asked just before the paste, and again just before Enter."""
    handoff = Handoff.live(send.agent)
    if not handoff:
        return ""
    if handoff.send_id == send.pk:
        return against_the_action(handoff)
    if handoff.reserves_pane and not send.typed:
        return f"Handoff {handoff.pk} has reserved the pane."
    return ""


def against_the_action(handoff: Handoff) -> str:
    if handoff.stage not in (State.VERIFIED, State.ACTING):
        return ""
    handoff.agent = dispatch.current(handoff.agent_id)
    if is_stale(handoff):
        return "The agent has worked since its snapshot."
    return obstacle(handoff)


def is_stale(handoff: Handoff) -> bool:
    assert handoff.written_at and handoff.verified_at
    agent = handoff.agent
    if agent.prompted_at and agent.prompted_at > handoff.verified_at:
        return True
    return has_worked_since(agent, handoff.written_at) or was_seen_working(handoff)


def was_seen_working(handoff: Handoff) -> bool:
    """The screen tells of a turn even if the agent's hooks have fallen silent."""
    assert handoff.verified_at
    binding = handoff.agent.binding
    if not binding or not binding.busy_at or handoff.moves.filter(move=Move.REPEAT_ACTION).exists():
        return False
    if handoff.send and handoff.send.entered_at:  # that was our command at work
        return False
    return binding.busy_at - handoff.verified_at > SCREEN_LAG


def obstacle(handoff: Handoff) -> str:
    """Shells and schedules outlive a compact or a clear. Nothing outlives its process."""
    lost = [
        f"{task['kind']} {task['label']}"
        for task in handoff.agent.background
        if task["kind"] == "subagent" or not handoff.kind.keeps_process
    ]
    if not lost:
        return ""
    return f"The {handoff.action} would lose running work: {some(lost, 5)}."
