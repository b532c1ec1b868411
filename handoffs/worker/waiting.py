"""What can happen to a handoff while it waits at any step. Each returns whether it moved."""

from fleet.attention import stops
from fleet.models import Binding, Send
from fleet.worker import panes
from handoffs.cycle import prompts, settling
from handoffs.cycle.moves import Move, State
from handoffs.models import Handoff

MOST_REASKS = 2


def follow_send(handoff: Handoff, send: Send) -> bool:
    """A handoff is held for as long as its send is, and halts if that ends undelivered."""
    said = f"Send {send.pk} is {send.state}: {send.reason}. {send.detail}"
    if send.state in Send.STUCK:
        return handoff.hold("send-held", said)
    if settling.was_dropped(send):
        return settling.halt(handoff, f"send-{send.state}", said)
    if handoff.reason in ("send-held", "running-work") or is_past_its_stop(handoff):
        return handoff.make(Move.GO_ON)
    return False


def is_past_its_stop(handoff: Handoff) -> bool:
    return handoff.reason == settling.STOPPED and not stops.standing(handoff.agent)


def is_running(handoff: Handoff, binding: Binding | None) -> bool:
    """Whether that binding is still the agent's, and its process lives."""
    if not binding or binding.pk != handoff.agent.binding_id:
        return False
    return panes.process_of(binding).find() is not None


def lost_process(handoff: Handoff) -> bool:
    """Whether the process that wrote, or was to write, the snapshot has ended."""
    return not is_running(handoff, handoff.binding)


def fail(handoff: Handoff) -> bool:
    kept = "Its snapshot is archived." if handoff.snapshot_id else "It had written no snapshot."
    return settling.end(handoff, State.FAILED, "exited", f"The agent's process has ended. {kept}")


def reask(handoff: Handoff) -> bool:
    """The snapshot has gone stale."""
    send = handoff.send
    if send and send.is_open and send.typed:
        return follow_send(handoff, send)
    why = "The agent went on working after its snapshot."
    if handoff.reasks >= MOST_REASKS:
        return settling.halt(handoff, "stale", why)
    told = "You went on working after your snapshot, so it is stale."
    return prompts.ask_afresh(handoff, told, detail=why, reasks=handoff.reasks + 1)
