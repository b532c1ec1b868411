"""Telling each agent's `Fallback` what has happened, and having it written in rounds."""

import threading
from collections import defaultdict
from functools import cache

from fleet import agents
from fleet.models import Agent
from fleet.reports import HookEvent
from fleet.terminal.runtime import Event
from handoffs.models import Entry
from handoffs.worker.standby import Fallback

ROUND_SECONDS = 1

fallback_of = cache(Fallback)
locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
outdated: set[int] = set()


def take_in(agent: Agent, entries: list[Entry]) -> None:
    with locks[agent.name]:
        fallback_of(agent.name).take_in(agent, entries)
    outdated.add(agent.pk)


def note_event(agent: Agent, event: HookEvent) -> None:
    if event.event in (Event.START, Event.PROMPT, Event.TURN_END):
        outdated.add(agent.pk)


def attend(agent: Agent) -> bool:
    with locks[agent.name]:
        fallback_of(agent.name).invalidate()
    outdated.add(agent.pk)
    return False


def write_outdated() -> None:
    while outdated:
        agent = agents.everyone().get(pk=outdated.pop())
        with locks[agent.name]:
            fallback_of(agent.name).write(agent)
