"""Who has which work, by the transfers that were handed over."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import OuterRef, Q, Subquery

from fleet.models import Agent, Session
from handoffs.models import ImportedSession, Transfer
from handoffs.models.transfers import TransferQuerySet


def live_from(agent: Agent) -> Transfer | None:
    return Transfer.objects.live().of_work().filter(giver=agent).first()


def live_to(agent: Agent) -> Transfer | None:
    return Transfer.objects.live().filter(taker=agent).first()


def has_ever_given(agent: Agent) -> bool:
    """Few have, and this is far cheaper than the questions that it spares."""
    return Transfer.objects.filter(giver=agent).exists()


def last_given(agent: Agent, until: datetime | None = None) -> Transfer | None:
    if not has_ever_given(agent):
        return None
    return Transfer.objects.handed(until).of_work().filter(giver=agent).brief().last()


def held_by(agent: Agent, until: datetime | None = None) -> TransferQuerySet:
    """What the agent was handed and has not passed on. A giver passes on all that it has."""
    taken = Transfer.objects.handed(until).filter(taker=agent)
    given = last_given(agent, until)
    return taken.filter(handed_at__gt=given.handed_at) if given else taken


def stood_down_by(agent: Agent) -> Transfer | None:
    """The transfer that took its work, until someone gives it something else to do."""
    latest = Transfer.objects.handed().filter(Q(taker=agent) | Q(giver=agent, spool=None))
    transfer = latest.brief().last()
    is_given_away = transfer and transfer.taker_id != agent.pk and not transfer.giver_told_at
    return transfer if is_given_away else None


def why_not_resumed(agent: Agent) -> str:
    """Neither recovery nor a handoff tells such an agent to carry on."""
    if not has_ever_given(agent):
        return ""
    given = stood_down_by(agent)
    if given:
        return f"Its work is with {present_holder(given)}, so it is not told to go on."
    outgoing = live_from(agent)
    if outgoing:
        return f"Its work is going to {outgoing.taker}, so it is not told to go on."
    return ""


def went_on_after(giver: Agent, moment: datetime) -> bool:
    return any(sign and sign > moment for sign in (giver.prompted_at, giver.worked_at))


def trail(transfer: Transfer) -> TransferQuerySet:
    """Every transfer by which the same work changed hands, and the one that is under way."""
    counts = Q(handed_at__isnull=False) | Q(pk__in=Transfer.objects.live())
    return Transfer.objects.filter(counts, work=transfer.work).brief().order_by("pk")


def present_holder(transfer: Transfer) -> Agent | None:
    """The taker may have passed the work on."""
    latest = Transfer.objects.handed().filter(work=transfer.work).brief().last()
    return latest.taker if latest else transfer.holder


def trails_through(session: Session) -> list[TransferQuerySet]:
    """Of the work that the agent held in this session, wherever it came from or went later."""
    if session.cause == ImportedSession.CAUSE:
        return []
    agent = session.agent
    brought_along = held_by(agent, session.created_at).brief()
    taken = Transfer.objects.handed().filter(taker_session=session).brief()
    given = Transfer.objects.handed().filter(giver=agent).brief()
    related = [*brought_along, *taken, *given.filter(session=session)]
    related += given.of_work().filter(session__gte=session)[:1]
    one_for_each_work = {transfer.work: transfer for transfer in related}
    return [each for each in map(trail, one_for_each_work.values()) if each]


class Tenure(NamedTuple):
    """The time in which a giver had some work."""

    giver: int
    since: datetime | None  # when it had last given other work away
    until: datetime


def received_by(agent: Agent) -> list[Tenure]:
    """By the transfers to the agent, and those that had brought the same work to their givers."""
    handed = Transfer.objects.handed().of_work()
    works = handed.filter(taker=agent).values("work")
    earlier = handed.filter(giver=OuterRef("giver"), handed_at__lte=OuterRef("created_at"))
    since = Subquery(earlier.reverse().values("packed_at")[:1])
    rows = handed.filter(work__in=works).reverse().values_list("taker", "giver", since, "packed_at")
    holders = {agent.pk}
    received = []
    for taker, *given in rows:
        tenure = Tenure(*given)
        if taker in holders and tenure.giver:
            holders.add(tenure.giver)
            received.append(tenure)
    return [tenure for tenure in received if tenure.giver != agent.pk]


def entries_handed_to(agent: Agent) -> Q:
    """Those of each agent that held its work before it. Empty if none did."""
    times = [
        Q(agent=giver, at__lte=until, at__gt=since) if since else Q(agent=giver, at__lte=until)
        for giver, since, until in received_by(agent)
    ]
    return Q(*times, _connector=Q.OR) & ~Q(session__cause=ImportedSession.CAUSE) if times else Q()
