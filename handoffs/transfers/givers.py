"""Whether a giver can write a snapshot, and keeping it from going on with what it gives."""

from datetime import datetime

from fleet.attention import stops
from fleet.models import Agent, Send
from handoffs.models import Transfer
from handoffs.transfers import holdings
from handoffs.transfers.moves import State


def why_it_cannot_write(giver: Agent) -> str:
    if giver.retired_at:
        return "It was retired."
    if giver.asleep:
        return "It was asleep."
    if giver.is_manual:
        return ""
    if not giver.has_live_pane:
        return "Its process had ended."
    stop = stops.standing(giver)
    if not stop:
        return ""
    is_limit = stop.kind == stop.Kind.LIMIT
    return "A usage limit had stopped it." if is_limit else "An API error had stopped it."


def went_on_after(giver: Agent, moment: datetime) -> bool:
    return any(sign and sign > moment for sign in (giver.prompted_at, giver.worked_at))


def stood_down_by(agent: Agent) -> Transfer | None:
    """The transfer that took its work, until someone gives it something else to do."""
    transfer = holdings.given_away(agent)
    return transfer if transfer and not transfer.giver_told_at else None


def why_not_resumed(agent: Agent) -> str:
    """Neither recovery nor a handoff tells such an agent to carry on."""
    given = stood_down_by(agent)
    if given:
        return f"Its work is with {holdings.present_holder(given)}, so it is not told to go on."
    outgoing = holdings.live_from(agent)
    if outgoing:
        return f"Its work is going to {outgoing.taker}, so it is not told to go on."
    return ""


def guard(send: Send) -> str:
    """A prompt from before a transfer goes with the work. A later one waits for the outcome."""
    if send.urgent or send.typed:
        return ""
    transfer = holdings.live_from(send.agent)
    if not transfer:
        return ""
    is_later = send.created_at > transfer.created_at
    if is_later and (transfer.state == State.HELD or transfer.handed_at):
        return ""
    return f"Transfer {transfer.pk} is taking the agent's work to {transfer.taker}."
