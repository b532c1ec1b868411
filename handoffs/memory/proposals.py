"""Rules that agents propose for the project's instructions file."""

from django.db.models import QuerySet

from fleet.access import Caller
from fleet.models import Agent
from handoffs.limits import make_room, one_writer
from handoffs.memory import verbatim
from handoffs.models import Proposal


def open_proposals() -> QuerySet[Proposal]:
    return Proposal.objects.filter(closed_by="").select_related("agent").order_by("pk")


def propose(agent: Agent, text: str) -> Proposal:
    with one_writer(agent):
        make_room(open_proposals().filter(agent=agent), "open proposals")
        return agent.proposals.create(text=verbatim(text))


def close(caller: Caller, proposal: Proposal) -> None:
    """A person has made the edit, or has decided against it."""
    proposal.change({"closed_by": ""}, closed_by=caller.name)
