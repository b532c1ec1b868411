"""Putting a question to an agent, and handing its answer over."""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet

from fleet import clock, sends
from fleet.access import Caller, teams
from fleet.models import Agent
from handoffs.models import Ask


@transaction.atomic
def ask(caller: Caller, agent: Agent, text: str) -> Ask:
    send = sends.submit(caller, agent, text)
    return agent.asks.create(lead=caller.agent, send=send)


def made_by(lead: Agent) -> QuerySet[Ask]:
    """Of the agents that it still directs."""
    return Ask.objects.filter(lead=lead, agent__in=teams.team_of(lead))


def visible_to(caller: Caller) -> QuerySet[Ask]:
    """Newest first."""
    rows = made_by(caller.agent) if caller.agent else Ask.objects.all()
    return rows.select_related("agent__binding", "agent__socket", "send").order_by("-pk")


def receive(lead: Agent, ask: Ask, waited: float) -> None:
    """A command may go on waiting after the turn that ran it has ended. Then nobody reads it."""
    turn_has_ended = lead.turns.filter(ended_at__gt=clock.ago(waited)).exists()
    if ask.is_owed and not turn_has_ended:
        ask.mark_received()


def forget_before(cutoff: datetime) -> None:
    Ask.objects.filter(ended_at__lt=cutoff).delete()
