"""Keeping a briefing ready on the host, for a hook that the worker does not answer."""

import threading
import time

from fleet import agents
from fleet.models import Agent
from fleet.reports import HookEvent
from fleet.terminal import local
from fleet.terminal.runtime import Event
from handoffs.briefing import heard, rescue
from handoffs.briefing.composing import Standby

ROUND_SECONDS = 1
REST_FACTOR = 9  # so that on a busy host this takes a tenth of the worker at most
CHANGES_A_BRIEFING = (Event.START, Event.PROMPT, Event.TURN_END)

outdated: set[int] = set()  # ids of agents
writing = threading.Lock()


def note_change(agent: Agent) -> None:
    outdated.add(agent.pk)


def note_event(agent: Agent, event: HookEvent) -> None:
    if event.event in CHANGES_A_BRIEFING and agent.terminal.transcript_reader:
        note_change(agent)


def renew_outdated() -> None:
    """In rounds, so that a busy agent costs one briefing a round, and no hook waits for it."""
    for agent_id in list(outdated):
        began = time.thread_time()
        outdated.discard(agent_id)
        agent = agents.everyone().get(pk=agent_id)
        renew(agent)
        heard.forget_written(agent)
        rescue.take_in_late_entries(agent)
        if outdated:
            time.sleep(REST_FACTOR * (time.thread_time() - began))


def renew(agent: Agent) -> None:
    with writing:
        local.write_standby(agent.name, Standby(agent).for_hooks())


def discard(agent: Agent) -> None:
    """After a purge. The next round writes one without the words."""
    with writing:
        local.remove_standby(agent.name)
    if agent.has_live_pane:
        note_change(agent)
