"""Keeping a rescue for each session that ends with no snapshot, and keeping it true."""

from django.db import transaction

from fleet.models import Agent, Session
from fleet.text import one_line
from handoffs.actions import Action
from handoffs.briefing import history
from handoffs.models import Rescue
from handoffs.models.cycle import State
from handoffs.transcripts import storing

MOST_UNSETTLED = 2  # rescues. Lines are late by moments, and never by several sessions.


def keep(agent: Agent, ended: Session, successor: Session) -> None:
    """Give a rescue to the session that has just ended, unless a handoff ended it."""
    if agent.is_manual or successor.cause in list(Action):
        return
    if ended.handoffs.filter(action=Action.SLEEP, state=State.DONE).exists():
        return
    if not agent.terminal.transcript_reader and not ended.entries.exists():
        return
    rescue, _ = Rescue.objects.get_or_create({"successor": successor}, agent=agent, session=ended)
    derive(rescue)


@transaction.atomic
def derive(rescue: Rescue) -> None:
    storing.lock_entries_of(rescue.agent)  # or we might write back words that are being purged
    account = history.for_rescue(rescue.agent, rescue.session)
    headline = one_line(account.asked[-1].text) if account.asked else ""
    rescue.change(text=account.text(), headline=headline)


def take_in_late_entries(agent: Agent, session: int) -> None:
    """A runtime may write a session's last lines after it has told us that the session ended."""
    unsettled = agent.rescues.filter(session__gte=session).select_related("session")
    for rescue in unsettled[:MOST_UNSETTLED]:
        derive(rescue)
