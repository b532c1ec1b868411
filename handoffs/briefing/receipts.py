"""Keeping the exact text that was delivered at each end of a context."""

from fleet.hooks import host_files
from fleet.models import Agent
from handoffs.briefing import leaving
from handoffs.briefing.composing import Briefing
from handoffs.models import BriefingReceipt

Way = BriefingReceipt.Way


def record(briefing: Briefing, way: Way, parts: list[str]) -> None:
    """An agent's first context follows no end, and so has none."""
    parts = [part for part in parts if part]
    if not parts or not briefing.ended:
        return
    numbers = [said.number for said in briefing.account.words]
    briefing.agent.briefings.create(session=briefing.ended, way=way, parts=parts, numbers=numbers)
    note_offer(briefing, parts)


def note_offer(briefing: Briefing, parts: list[str]) -> None:
    if briefing.offer.numbers and any(briefing.offer.text in part for part in parts):
        leaving.note_offered(briefing.agent, briefing.offer)


def record_part(briefing: Briefing, part: str) -> None:
    """Over HTTP each hook asks by itself, and at the same moment as the others."""
    receipts = briefing.agent.briefings.filter(session=briefing.ended, way=Way.HOOK)
    receipt = receipts.last() if part and briefing.ended else None
    if not receipt:
        record(briefing, Way.HOOK, [part])
    elif part not in receipt.parts:
        receipt.change(parts=sorted([*receipt.parts, part]))
        note_offer(briefing, [part])


def record_if_first(briefing: Briefing, way: Way, text: str) -> None:
    """For a way that only counts where no hook has briefed the agent."""
    if briefing.ended and not briefing.ended.briefings.exists():
        record(briefing, way, [text])


def record_fallback(agent: Agent) -> None:
    """What a hook printed while no worker answered, if one did."""
    if printed := host_files.take_printed_fallback(agent.name):
        record(Briefing(agent), Way.FALLBACK, printed)
