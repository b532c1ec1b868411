"""A stop can take the last prompt out of a conversation. Recovery's prompt brings it back."""

from fleet.attention import recovery_prompts
from fleet.hooks.reports import HookEvent
from fleet.models import Agent, Episode, Session
from fleet.terminal.screen import squeeze
from handoffs.briefing import requests
from handoffs.briefing.accounts import ACCOUNT_BYTES, Quote
from handoffs.briefing.history import History, Mark

INTRODUCTION = "This was asked of you before the stop, and may be missing from your conversation."
MOST_QUOTES = 3


def follows_a_stop(prompt: str) -> bool:
    return squeeze(prompt) in map(squeeze, recovery_prompts.IN_THE_SAME_CONVERSATION)


def reminder(agent: Agent, event: HookEvent) -> str:
    if not agent.session or not follows_a_stop(event.prompt):
        return ""
    was_resumed = squeeze(event.prompt) == squeeze(recovery_prompts.RESUMED)
    quotes = perhaps_forgotten(agent, agent.session, was_resumed)[-MOST_QUOTES:]
    if not quotes:
        return ""
    requests.attribute(agent, quotes)
    shown = [quote.within(ACCOUNT_BYTES // (len(quotes) + 1)) for quote in quotes]
    return "\n\n".join([INTRODUCTION, *shown])


def perhaps_forgotten(agent: Agent, session: Session, was_resumed: bool) -> list[Quote]:
    history = History(agent, session.pk, Mark(session.pk, session.created_at, entry=0))
    unwritten = list(history.unwritten().values())
    if not agent.terminal.forgets_failed_prompt:
        return unwritten
    asked = session.entries.filter(by_person=True).order_by("pk")
    dropped = []
    if was_resumed:  # a resumed conversation has lost our earlier reminders too
        stops = agent.episodes.filter(kind__in=Episode.STOPPED, since__gt=session.created_at)
        moments = stops.order_by("-since").values_list("since", flat=True)[:MOST_QUOTES]
        dropped = [asked.filter(at__lte=moment).last() for moment in list(moments)[::-1]]
    if not unwritten:
        dropped.append(asked.last())
    once_each = dict.fromkeys(filter(None, dropped))
    return [*map(requests.quote_of, once_each), *unwritten]
