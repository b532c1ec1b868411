"""Whether an agent is at work, and what stands in its way."""

from enum import StrEnum
from functools import partial
from typing import NamedTuple

from fleet import clock
from fleet.attention import review
from fleet.models import Agent, Episode, Send
from fleet.terminal.screen import PaneState
from handoffs import status
from handoffs.board.episodes import SOURCES
from handoffs.models import Ask
from handoffs.models.cycle import STAGES
from handoffs.queue import taking
from handoffs.status import Status

# No prompt gets past these
HALTING = (Episode.Kind.CRASHED, Episode.Kind.GONE, Episode.Kind.DIALOG, Episode.Kind.STALLED)
AT_REST = (PaneState.READY, PaneState.DRAFT, PaneState.OTHER_VIEW, PaneState.COPY_MODE, "asleep")
SETTLES_WITHIN = 3  # seconds in which a screen may be between two states


class Standing(StrEnum):
    WORKING = "working"
    IDLE = "idle"
    ATTENTION = "attention"


class Progress(NamedTuple):
    name: str
    status: str
    state: str
    standing: Standing
    reason: str | None = None  # an episode's kind, or else the agent's state
    detail: str = ""


def of_each(agents: list[Agent]) -> list[Progress]:
    episodes = episodes_of(agents)
    statuses = status.of_each(agents)
    return [
        of(agent, statuses[agent.pk], [each for each in episodes if each.agent_id == agent.pk])
        for agent in agents
    ]


def of(agent: Agent, shown: Status, episodes: list[Episode]) -> Progress:
    name, state, working = agent.name, agent.state, is_working(agent)
    progress = partial(Progress, name, shown.word, state)
    for episode in episodes:
        # An agent may work on in spite of an old failure, or of a question that it has left.
        if episode.kind in HALTING or not working:
            return progress(Standing.ATTENTION, episode.kind, episode.detail)
    if not working and shown.word in Episode.RECOVERABLE:
        return progress(Standing.ATTENTION, shown.word, f"{name} is still stopped.")
    if not working and state in AT_REST:
        return progress(Standing.IDLE)
    if working or not has_been_still(agent, SETTLES_WITHIN):
        return progress(Standing.WORKING)
    return progress(Standing.ATTENTION, state, agent.trouble or f"{name} is {state}.")


def episodes_of(agents: list[Agent]) -> list[Episode]:
    """As of now: a script answers a dialog, and waits in its next line."""
    in_its_way = Episode.open().filter(agent__in=agents).exclude(kind=Episode.Kind.UNPROTECTED)
    episodes = sorted(in_its_way, key=lambda episode: episode.rank)
    return review.still_standing(episodes, SOURCES)


def is_working(agent: Agent) -> bool:
    """Or about to: a prompt or a handoff is on its way, or a turn has not been seen to end."""
    if agent.trouble:
        return False
    if agent.state == PaneState.BUSY or agent.open_turn():
        return True
    if agent.sends.filter(state__in=(Send.State.QUEUED, Send.State.SENDING)).exists():
        return True
    return agent.handoffs.filter(state__in=STAGES).exists() or taking.is_due_a_prompt(agent)


def has_been_still(agent: Agent, seconds: float) -> bool:
    changes = [agent.prompted_at, agent.binding.state_at if agent.binding else None]
    return all(moment < clock.ago(seconds) for moment in changes if moment)


def in_the_way_of(ask: Ask) -> tuple[str, str] | None:
    """Why an open ask gets no answer until someone acts: a reason, and its detail."""
    agent, send = ask.agent, ask.send
    for episode in episodes_of([agent]):
        if episode.kind in HALTING:
            return episode.kind, episode.detail
        # A limit or an error from before the ask may be over, and only its prompt will show that.
        has_shown = episode.kind in Episode.STOPPED and not send.is_open
        holds_it_up = episode.since >= ask.created_at or has_shown
        if holds_it_up and episode.kind != Episode.Kind.QUESTION and not is_working(agent):
            return episode.kind, episode.detail
    if agent.asleep:
        return "asleep", f"{agent} is asleep. An operator can wake it."
    if agent.trouble:
        return "no-worker", agent.trouble
    if send.state in Send.STUCK:
        return send.reason, f"Send {send.pk} is {send.state}. {send.detail}"
    return None
