"""Sends wait for an agent that is stopped, so that none is spent on a model that cannot answer."""

from fleet import clock, dispatch
from fleet.models import Episode, Send
from fleet.recovery import plan
from fleet.terminal.pasting import is_command


def guard(send: Send, episodes: list[Episode]) -> str:
    """A handoff sees to its own sends, and a command needs no model."""
    if send.typed or send.urgent or is_command(send.text):
        return ""
    for episode in episodes:
        if not episode.is_open or episode.send_id == send.pk:
            continue
        if episode.kind in Episode.DOWN and episode.was_working and plan.is_being_tried(episode):
            return "The agent is being revived, and is first told to go on."
        if episode.kind == Episode.Kind.LIMIT and holds_sends(episode):
            return f"It waits until the usage limit is over, or episode {episode.pk} is dismissed."
    return ""


def holds_sends(limit: Episode) -> bool:
    """Where recovery prompts, they wait until the model has answered that."""
    if limit.next_try_at or plan.was_prompted_since(limit):
        return True
    limit = Episode.objects.get(pk=limit.pk)  # the cached one may have an old screen
    wait = (plan.over_at(limit) - clock.now()).total_seconds()
    if wait > 0:
        dispatch.look_again(limit.agent, wait)
    return wait > 0
