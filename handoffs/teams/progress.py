"""Whether an agent is at work, and what stands in its way."""

from enum import StrEnum
from typing import NamedTuple

from fleet import clock
from fleet.attention import review
from fleet.models import Agent, Episode, Send
from fleet.terminal.screen import PaneState
from handoffs.board.episodes import SOURCES
from handoffs.models import Ask
from handoffs.models.cycle import STAGES

Kind = Episode.Kind
HALTING = (Kind.CRASHED, Kind.GONE, Kind.DIALOG, Kind.STALLED)  # no prompt gets past these
AT_REST = (PaneState.READY, PaneState.DRAFT, PaneState.COPY_MODE, "asleep")
SETTLES_WITHIN = 3  # seconds in which a screen may be between two states


class Standing(StrEnum):
    WORKING = "working"
    IDLE = "idle"
    ATTENTION = "attention"


class Obstacle(NamedTuple):
    reason: str  # an episode's kind, or else the agent's state
    detail: str


class Progress(NamedTuple):
    name: str
    state: str
    standing: Standing
    reason: str | None = None
    detail: str = ""


def of_each(agents: list[Agent]) -> list[Progress]:
    episodes = episodes_of(agents)
    return [of(agent, [each for each in episodes if each.agent_id == agent.pk]) for agent in agents]


def of(agent: Agent, episodes: list[Episode]) -> Progress:
    obstacle = obstacle_of(agent, episodes)
    if obstacle:
        return Progress(agent.name, agent.state, Standing.ATTENTION, *obstacle)
    if is_working(agent) or agent.state not in AT_REST:
        return Progress(agent.name, agent.state, Standing.WORKING)
    return Progress(agent.name, agent.state, Standing.IDLE)


def obstacle_of(agent: Agent, episodes: list[Episode]) -> Obstacle | None:
    """An agent may work on in spite of an old failure, or of a question that it has left."""
    working = is_working(agent)
    for episode in episodes:
        if episode.kind in HALTING or not working:
            return Obstacle(episode.kind, episode.detail)
    if working or agent.state in AT_REST or not has_been_still(agent, SETTLES_WITHIN):
        return None
    return Obstacle(agent.state, agent.trouble or f"{agent} is {agent.state}.")


def episodes_of(agents: list[Agent]) -> list[Episode]:
    """As of now: a script answers a dialog, and waits in its next line."""
    in_its_way = Episode.open().filter(agent__in=agents).exclude(kind=Kind.UNPROTECTED)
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
    return agent.handoffs.filter(state__in=STAGES).exists()


def has_been_still(agent: Agent, seconds: float) -> bool:
    changes = [agent.prompted_at, agent.binding.state_at if agent.binding else None]
    return all(moment < clock.ago(seconds) for moment in changes if moment)


def in_the_way_of(ask: Ask) -> Obstacle | None:
    """Why an open ask gets no answer until someone acts."""
    agent = ask.agent
    for episode in episodes_of([agent]):
        if holds_up(episode, ask):
            return Obstacle(episode.kind, episode.detail)
    if agent.asleep:
        return Obstacle("asleep", f"{agent} is asleep. An operator can wake it.")
    if agent.trouble:
        return Obstacle("no-worker", agent.trouble)
    if ask.send.state in Send.STUCK:
        return Obstacle(
            ask.send.reason, f"Send {ask.send_id} is {ask.send.state}. {ask.send.detail}"
        )
    return None


def holds_up(episode: Episode, ask: Ask) -> bool:
    """A limit or an error from before the ask may be over, and only its prompt will show that."""
    if episode.kind in HALTING:
        return True
    if episode.kind == Kind.QUESTION or is_working(ask.agent):
        return False
    if episode.since >= ask.created_at:
        return True
    return episode.kind in Episode.STOPPED and not ask.send.is_open
