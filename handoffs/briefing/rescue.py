"""Keeping a rescue for each session that ends with no snapshot, and keeping it true."""

import re

from django.db import transaction

from fleet import clock
from fleet.models import Agent, Session
from fleet.terminal.text import one_line
from fleet.terminal.transcripts.entries import Kind
from handoffs.actions import Action
from handoffs.briefing import accounts, gathering, recall
from handoffs.briefing.accounts import Account
from handoffs.cycle.moves import State
from handoffs.models import Rescue
from handoffs.transcripts import storing

LAST_LINES_ARRIVE_WITHIN = 60  # seconds
MOST_UNSETTLED = 2  # rescues. Lines are late by moments, and never by several sessions.
# The marks round what we told an agent from its transcript, which its transcript then repeats
OUR_QUOTATIONS = [(accounts.BEGINNING, accounts.END), (recall.BEGINNING, recall.END)]
TAKEN_OUT = "[Quotations from the transcript were here, until an entry was purged.]"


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


def account_of(rescue: Rescue) -> Account:
    return gathering.for_rescue(rescue.agent, rescue.session, rescue.successor.created_at)


@transaction.atomic
def derive(rescue: Rescue) -> None:
    storing.lock_entries_of(rescue.agent)  # or we might write back words that are being purged
    account = account_of(rescue)
    headline = one_line(account.asked[-1].text) if account.asked else ""
    rescue.change(text=account.text(), headline=headline)


def take_in_late_entries(agent: Agent) -> None:
    """A runtime may write a session's last lines after it has told us that the session ended."""
    recent = agent.rescues.filter(created_at__gt=clock.ago(LAST_LINES_ARRIVE_WITHIN))
    for rescue in recent.select_related("session", "successor")[:MOST_UNSETTLED]:
        if account_of(rescue).text() != rescue.text:
            derive(rescue)


def forget_purged(agent: Agent) -> None:
    """We are not told which words went, so every copy of any is made again, or removed."""
    storing.lock_entries_of(agent)
    agent.heard_prompts.all().delete()
    for beginning, end in OUR_QUOTATIONS:
        remove_quotations(agent, beginning, end)
    for rescue in agent.rescues.all():
        derive(rescue)


def remove_quotations(agent: Agent, beginning: str, end: str) -> None:
    """Up to the last end, since quoted words may hold one, or all the rest if that was cut off."""
    quotation = re.compile(rf"{re.escape(beginning)}(.*{re.escape(end)}|.*)", re.DOTALL)
    echoes = agent.entries.filter(kind__in=(Kind.NOTICE, Kind.RESULT), text__contains=beginning)
    for entry in echoes:
        storing.update(entry, {"text": quotation.sub(TAKEN_OUT, entry.text)})
