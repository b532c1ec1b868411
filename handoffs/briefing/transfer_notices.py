"""What hooks and later briefings tell the taker and the giver."""

from django.db.models import QuerySet

from fleet import clock
from fleet.models import Agent
from fleet.models.sends import OWN_PROMPT
from fleet.terminal.pasting import SIGNATURE
from handoffs import holdings
from handoffs.briefing import sections, transfer_wording
from handoffs.briefing.reminders import follows_a_stop
from handoffs.carried.trail import TAKERS_PROMPT
from handoffs.carried.words import moment
from handoffs.formats import parts
from handoffs.formats.parts import joined, section
from handoffs.models import Snapshot, Transfer

MOST_REMEMBERED = 3  # transfers, in one briefing


def with_prompt(agent: Agent, prompt: str, beside: str) -> str:
    """What goes with a prompt, `beside` the rest of its hook's output."""
    prompt = agent.terminal.as_typed(prompt)
    named = TAKERS_PROMPT.match(prompt)
    taken = Transfer.objects.handed().filter(pk=named[1], taker=agent).first() if named else None
    given = holdings.last_given(agent)
    notice = ""
    if given and not given.giver_told_at:  # up to the first prompt that gives it something to do
        notice = who_has_its_work(agent)
        notice = notice and f"{SIGNATURE} {notice}"
        if taken or not prompt.lstrip().startswith(OWN_PROMPT):
            given.change(giver_told_at=clock.now())
    if taken:
        room = parts.WHOLE_BYTES if agent.terminal.has_roomy_prompt_hook else parts.PART_BYTES
        return joined(notice, brief_taker(taken, room - parts.size(joined(beside, notice))))

    # A stop may have taken the taker's prompt out of its conversation.
    held = holdings.held_by(agent).last() if follows_a_stop(prompt) else None
    if not held:
        return notice
    what = f"Your work includes that of {held.source}, by {held}."
    where = f"If you cannot see its briefing, {transfer_wording.how_to_read(held)}."
    return joined(notice, f"{SIGNATURE} {what} {where}")


# The taker


def brief_taker(transfer: Transfer, room: int) -> str:
    """The history says how much went, since the taker has to read the rest itself."""
    whole = parts.size(transfer.briefing)
    if room < min(whole, transfer_wording.LEAST_ASKED_BYTES):
        return ""
    told = parts.clip(transfer.briefing, room)
    detail = "All of it fitted."
    if told != transfer.briefing:
        fitted = parts.size(told.removesuffix(parts.CUT))
        detail = f"The first {fitted:,} of its {whole:,} bytes fitted. Its file has the rest."
    transfer.record(Transfer.Move.BRIEF, detail=detail)
    return told


def latest_held(agent: Agent) -> QuerySet[Transfer]:
    """Work whose prompt is still on the way is briefed with that."""
    if not agent.transfers_taken.exists():  # few have, and the query below is slow to build
        return Transfer.objects.none()
    held = holdings.held_by(agent).filter(state=Transfer.State.DONE)
    return held.select_related("giver", "taker").reverse()[:MOST_REMEMBERED]


def remembered(agent: Agent, own: Snapshot | None) -> str:
    """For its later contexts. The task's words come with its own, so they are not here."""
    blocks: list[str] = []
    for transfer in reversed(latest_held(agent).defer("briefing")):
        assert transfer.handed_at
        is_outdated = own is not None and own.saved_at > transfer.handed_at
        blocks += [
            transfer_wording.BEGINNING,
            f"On {moment(transfer.handed_at)}, {transfer} gave you the work of {transfer.source}. "
            f"For all that came with it, {transfer_wording.how_to_read(transfer)}.",
            *section("Where the work lay", transfer.whereabouts),
            "" if is_outdated else sections.whole_snapshot(transfer.snapshot, to_another=True),
            transfer_wording.END,
        ]
    return joined(*blocks)


# The giver


def who_has_its_work(agent: Agent) -> str:
    given = holdings.last_given(agent)
    if not given or not given.handed_at:
        return ""
    holder = holdings.present_holder(given)
    if holder == agent:
        return ""
    said = f"On {moment(given.handed_at)}, {given} took your work to the agent {given.taker}."
    if holder != given.taker:
        said += f" It is with {holder} now."
    return (
        f"{said} Do not go on with what you were asked before then, whatever a snapshot or a plan "
        f"says. If you are asked to, say that {holder} has it."
    )
