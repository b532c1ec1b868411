"""An agent's status: the one word by which every page and command says how it stands.

Its pane's state says only whether keys may be typed, and reads `ready` at a usage limit too.
"""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q

from fleet.models import Agent, Binding, Episode
from fleet.terminal.screen import PaneState
from handoffs.models import Handoff, Task, Transfer

Kind = Episode.Kind
STOPS = (*Episode.RECOVERABLE, Kind.STALLED)  # the most pressing first
AT_REST = (PaneState.READY, "manual")
BETWEEN_PROCESSES = (PaneState.EXITED, PaneState.GONE, "unbound")
EXPLAINED = (
    "Why it has stopped (`crashed`, `gone`, `limit`, `error`, `stalled`); why it is not simply ready "
    "(`worktree`, `handoff`, `transfer`, `waiting`, `gave-work`, `unprotected`); or its pane's state"
)


class Status(NamedTuple):
    word: str
    remark: str = ""
    is_dismissed: bool = False  # so no card on the board tells of it

    @property
    def needs_reviving(self) -> bool:
        return self.is_dismissed and self.word in Episode.DOWN


def of(agent: Agent) -> Status:
    return of_each([agent])[agent.pk]


def of_each(agents: Sequence[Agent]) -> dict[int, Status]:
    """By agent, in a fixed number of queries."""
    stops = stops_of(agents)
    handoffs = handoffs_of(agents)
    transfers = transfers_of(agents)
    waiting = Task.objects.filter(agent__in=agents, is_current=True, state=Task.State.WAITING)
    waiting_agents = set(waiting.values_list("agent", flat=True))

    def status_of(agent: Agent) -> Status:
        state = agent.state
        handoff, transfer = handoffs.get(agent.pk), transfers.get(agent.pk)
        moving = transfer if transfer and transfer.word == "transfer" else handoff
        context = moving or transfer
        remark = context.remark if context else ""
        if agent.retired_at or agent.asleep:
            return Status(state, remark)
        if stop := stops.get(agent.pk):
            return stop._replace(remark=remark)
        if moving and state in (*AT_REST, *BETWEEN_PROCESSES):
            return moving
        if state not in AT_REST:
            return Status(state, remark)
        if agent.worktree_lost_at:
            return Status(Kind.WORKTREE, "its folder is missing")
        if agent.pk in waiting_agents:
            return Status("waiting", "for an answer")
        if transfer:
            return transfer
        if agent.binding and agent.binding.unprotected not in ("", Binding.Lack.ABSENT):
            return Status(Kind.UNPROTECTED)
        return Status(state)

    return {agent.pk: status_of(agent) for agent in agents}


def stops_of(agents: Sequence[Agent]) -> dict[int, Status]:
    """Where an agent has several, the last that is put here counts."""
    # With no hooks, only its screen tells of a limit.
    unheard = Binding.objects.filter(agent__in=agents, ended_at=None, hooked=False)
    at_rest = unheard.filter(state__in=(PaneState.READY, PaneState.DIALOG)).exclude(capture="")
    stops = {binding.agent_id: Status(Kind.LIMIT) for binding in at_rest if binding.limit_notice}

    dismissed = Episode.left_standing().filter(agent__in=agents).order_by("pk")
    for agent, kind in dismissed.values_list("agent", "kind"):
        stops[agent] = Status(kind, is_dismissed=True)

    found = Episode.open().filter(agent__in=agents, kind__in=STOPS).values_list("agent", "kind")
    for agent, kind in sorted(found, key=lambda stop: STOPS.index(stop[1]), reverse=True):
        stops[agent] = Status(kind)
    return stops


def handoffs_of(agents: Sequence[Agent]) -> dict[int, Status]:
    """Those that are under way, or have failed and wait for a person."""
    unsettled = Handoff.objects.live() | Handoff.objects.stopped()
    rows = unsettled.filter(agent__in=agents).order_by("pk").values_list("agent", "action", "state")
    return {agent: Status(Kind.HANDOFF, f"{action} {state}") for agent, action, state in rows}


def transfers_of(agents: Sequence[Agent]) -> dict[int, Status]:
    """A giver has no work from the hand-over, until someone gives it something else to do."""
    later = Transfer.objects.filter(handed_at__gt=OuterRef("handed_at"))
    superseded = later.filter(Q(taker=OuterRef("giver")) | Q(giver=OuterRef("giver"), spool=None))
    given = Transfer.objects.handed().of_work().filter(giver__in=agents, giver_told_at=None)
    found = {
        giver: Status("gave-work", f"work given to {taker}")
        for giver, taker in given.exclude(Exists(superseded)).values_list("giver", "taker__name")
    }
    live = Transfer.objects.live().filter(Q(giver__in=agents) | Q(taker__in=agents))
    for transfer in live.brief().select_related("spool"):
        found[transfer.taker_id] = Status("transfer", f"taking work from {transfer.source}")
        if transfer.giver_id and not transfer.spool_id and not transfer.handed_at:
            found[transfer.giver_id] = Status("transfer", f"giving work to {transfer.taker}")
    return found
