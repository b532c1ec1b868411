"""Turning transcripts off and on. What is said while they are off is never read in."""

from datetime import datetime

from django.db import transaction
from django.db.models import Q, QuerySet

from fleet import clock
from fleet.access import Caller
from fleet.models import Agent
from handoffs.models import TranscriptPause


def of(agent: Agent | None) -> QuerySet[TranscriptPause]:
    """The fleet's pauses hold for every agent."""
    return TranscriptPause.objects.filter(Q(agent=agent) | Q(agent=None))


def is_on(agent: Agent | None) -> bool:
    return not of(agent).filter(ended_at=None).exists()


def covers(pause: TranscriptPause, moment: datetime) -> bool:
    """While it lasts nothing is kept, however long ago it was said."""
    return pause.ended_at is None or pause.created_at <= moment <= pause.ended_at


@transaction.atomic
def turn(caller: Caller, agent: Agent | None, on: bool) -> bool:
    """True if that changed its own setting, which the fleet's may overrule."""
    under_way = TranscriptPause.objects.filter(agent=agent, ended_at=None)
    was_on = not under_way.exists()
    if on:
        under_way.update(ended_at=clock.now())
    elif was_on:
        TranscriptPause.objects.create(agent=agent)
    caller.audit("transcripts on" if on else "transcripts off", agent or "the fleet")
    return on != was_on
