"""One agent's turn: the apps' attendants, then noticing and recovering, and then its sends."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable
from time import monotonic
from typing import NamedTuple

from fleet import agents, clock, dispatch, extensions, right_of_way
from fleet.models import Agent, Alert, Send
from fleet.worker import delivery, inbox, noticing, recovering
from fleet.worker.presence import here

logger = logging.getLogger(__name__)
MOST_MOVES = 20  # in one turn, so that a busy agent lets the others in
LONGEST_REST_SECONDS = 60

Attendant = Callable[[Agent], bool]


class Rest(NamedTuple):
    """The pause that an attendant takes from one agent after it has raised."""

    seconds: float
    ends: float  # by `time.monotonic`


locks: dict[int, threading.Lock] = defaultdict(threading.Lock)  # by agent
rests: dict[tuple[int, Attendant], Rest] = {}


def attend(agent_id: int) -> None:
    with locks[agent_id], right_of_way.working_for(agent_id):
        for _ in range(MOST_MOVES):
            try:
                agent = agents.everyone().get(pk=agent_id)
            except Agent.DoesNotExist:  # its first launch failed, and it was withdrawn
                return
            if not here.serves(agent.host, agent.socket_path):
                return
            mark_as_seen(agent)
            if inbox.catch_up(agent):
                agent = agents.everyone().get(pk=agent_id)
            if not move_on(agent):
                return
    dispatch.nudge(agent)


def mark_as_seen(agent: Agent) -> None:
    """This comes before the work, so that a call that arrives during it stays due."""
    if agent.due_at and agent.due_at <= clock.now():
        agent.change({"due_at": agent.due_at}, due_at=None)


def move_on(agent: Agent) -> bool:
    """Stop at the first attendant that moves anything, since the rows must then be read again."""
    attendants = (*extensions.attendants, noticing.attend, recovering.attend, deliver)
    return any(contained(attendant, agent) for attendant in attendants)


def deliver(agent: Agent) -> bool:
    if not agent.sends.filter(state__in=Send.OPEN).exists():  # the usual case, and far cheaper
        return False
    if delivery.deliver_next(agent, here.worker):
        return True
    delivery.plan_next_look(agent)
    return False


def contained(attendant: Attendant, agent: Agent) -> bool:
    """One that raises rests, for twice as long each time. The others carry on without it."""
    key = (agent.pk, attendant)
    rest = rests.get(key)
    if rest and rest.ends > monotonic():
        dispatch.look_again(agent, rest.ends - monotonic())
        return False
    try:
        moved = attendant(agent)
    except Exception:
        seconds = min(2 * rest.seconds, LONGEST_REST_SECONDS) if rest else 1
        logger.exception("Attending to %s failed. The next try is in %g s.", agent, seconds)
        rests[key] = Rest(seconds, monotonic() + seconds)
        dispatch.look_again(agent, seconds)
        if seconds == LONGEST_REST_SECONDS:
            alert_of_failures(agent)
        return False
    rests.pop(key, None)
    return moved


def alert_of_failures(agent: Agent) -> None:
    said = f"The worker on {agent.host} keeps failing at work for {agent}. Its log says why."
    Alert.raise_once(f"attend:{agent.pk}:{here.worker.pk}", said, agent.get_absolute_url())
