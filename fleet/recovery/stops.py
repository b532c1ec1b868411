"""The episodes of turns that a usage limit or an API error ended.

Only the runtime's own report opens one, never words on a screen. It lasts through every try, until
something shows that the model has answered.
"""

from datetime import datetime

from fleet import attention, clock
from fleet.hooks.reports import HookEvent
from fleet.models import Agent, Episode, PurgedSecret
from fleet.recovery import plan
from fleet.recovery.resets import FURTHEST, reset_in
from fleet.terminal.runtime import Event, Stop
from fleet.text import one_line

Kind = Episode.Kind
LONGEST_QUOTE = 300


def note(agent: Agent, event: HookEvent, episode: Episode | None) -> None:
    """`episode` is the stop that stands, if one does."""
    if event.stop:
        note_stop(agent, episode, event.stop, event.at)
    elif episode and event.event == Event.PROMPT:
        attention.withdraw_try(episode, "The agent was prompted first.")
        plan.renew(episode)
    elif episode and event.event in (Event.TOOL, Event.TURN_END, Event.COMPACTED):
        attention.end_stop(episode, "It is working again.")
    elif episode and event.source == "clear":
        attention.end_stop(episode, "Its conversation was cleared.")


def note_stop(agent: Agent, episode: Episode | None, stop: Stop, at: datetime) -> None:
    kind = Kind.LIMIT if stop.is_limit else Kind.ERROR
    resets_at = reset_of(agent, stop, at)
    is_another_limit = episode and resets_at and not episode.is_same_limit(resets_at, at)
    if episode and (episode.kind != kind or is_another_limit):
        attention.end_stop(episode, f"The {episode.kind} gave way to another stop.")
        episode = None
    episode = episode or agent.episodes.create(
        kind=kind, since=at, path=agent.get_absolute_url(), alert_due_at=clock.now()
    )
    detail = f"{agent.terminal.label} ended its turn. Its screen says why."
    if stop.message:  # an API may quote the key that it refuses, and this goes out in alerts
        said = one_line(PurgedSecret.masker().output(stop.message), LONGEST_QUOTE)
        detail = f"{agent.terminal.label} says: {said.rstrip('.')}."
    episode.change(
        binding=agent.binding,
        detail=detail,
        failed_at=at,
        resets_at=resets_at,
        is_hopeless=stop.needs_a_person,
    )
    plan.renew(episode)


def reset_of(agent: Agent, stop: Stop, at: datetime) -> datetime | None:
    if not stop.is_limit:
        return None
    if stop.resets_at and 0 < stop.resets_at - at.timestamp() < FURTHEST.total_seconds():
        return clock.from_host(stop.resets_at)
    return reset_in(stop.message, at, agent.binding.time_zone if agent.binding else "")
