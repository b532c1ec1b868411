"""Sends wait for an agent that is stopped, or that has come back with other powers than it had."""

from fleet import clock, dispatch
from fleet.models import Agent, Episode, Send
from fleet.recovery import plan
from fleet.terminal.pasting import OWN_PROMPT, is_command

STANDING = (*Send.OPEN, Send.State.DELIVERED)


def guard(send: Send, episodes: list[Episode]) -> str:
    """A handoff sees to its own sends, and a command needs no model."""
    if send.typed or send.urgent or is_command(send.text):
        return ""
    if send.binding.awaits_a_person and not has_a_persons_word(send):
        return "The agent was started again with other powers. Restart it, or prompt it yourself."
    for episode in episodes:
        if not episode.is_open or episode.send_id == send.pk:
            continue
        if episode.kind in Episode.DOWN and episode.was_working and plan.is_being_tried(episode):
            return "The agent is being revived, and is first told to go on."
        if episode.kind == Episode.Kind.LIMIT and holds_sends(episode):
            return f"It waits until the usage limit is over, or episode {episode.pk} is dismissed."
    return ""


def has_a_persons_word(send: Send) -> bool:
    """Whoever sends to the new process accepts it. Those that waited then go first, as ever."""
    later = send.agent.sends.filter(created_at__gt=send.binding.created_at)
    of_people = later.exclude(author__in=Agent.objects.values("name"))
    return of_people.exclude(text__startswith=OWN_PROMPT).filter(state__in=STANDING).exists()


def holds_sends(limit: Episode) -> bool:
    """Where recovery prompts, they wait until the model has answered that."""
    if limit.next_try_at or plan.was_prompted_since(limit):
        return True
    limit = Episode.objects.get(pk=limit.pk)  # the cached one may have an old screen
    wait = (plan.over_at(limit) - clock.now()).total_seconds()
    if wait > 0:
        dispatch.look_again(limit.agent, wait)
    return wait > 0
