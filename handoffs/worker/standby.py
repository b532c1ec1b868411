"""Keeping a briefing ready on the host, for a hook that the worker does not answer."""

import threading

from fleet.models import Agent, Revision
from fleet.terminal import local
from handoffs.briefing import heard, rescue
from handoffs.briefing.composing import Standby

writing = threading.Lock()


def renew(agent: Agent) -> None:
    with writing:
        local.write_standby(agent.name, Standby(agent).for_hooks())
    heard.forget_written(agent)
    rescue.take_in_late_entries(agent)


def discard(agent: Agent) -> None:
    """After a purge. The next round writes one without the words."""
    with writing:
        local.remove_standby(agent.name)
    if agent.has_live_pane:
        Revision.note(agent)
