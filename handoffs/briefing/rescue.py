"""Keeping a rescue for each session that ends with no snapshot."""

from django.db import transaction

from fleet.models import Agent, Session
from fleet.text import one_line
from handoffs.actions import Action
from handoffs.briefing.trails import Followed
from handoffs.carried.account import Account
from handoffs.models import Rescue
from handoffs.models.cycle import State
from handoffs.tasks import words
from handoffs.transcripts import storing


@transaction.atomic
def keep(agent: Agent, ended: Session, successor: Session) -> None:
    """Give a rescue to the session that has just ended, unless a handoff ended it."""
    if agent.is_manual or successor.cause in list(Action):
        return
    if ended.handoffs.filter(action=Action.SLEEP, state=State.DONE).exists():
        return
    if not agent.terminal.transcript_reader and not ended.entries.exists():
        return
    storing.lock_entries_of(agent)  # or we might copy words that are being purged
    account = Account(words.carried_by(agent), Followed(agent).trail, is_rescue=True)
    headline = one_line(account.words[-1].text) if account.words else ""
    derived = {"successor": successor, "text": account.text(), "headline": headline}
    Rescue.objects.get_or_create(derived, agent=agent, session=ended)
