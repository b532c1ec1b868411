"""A stop can take the last prompt out of a conversation. Recovery's prompt brings it back."""

from django.db.models import Q

from fleet.attention import recovery_prompts
from fleet.hooks.reports import HookEvent
from fleet.models import Agent, Episode, Session
from fleet.terminal.screen import squeeze
from fleet.terminal.transcripts.entries import Kind
from handoffs.carried.account import ACCOUNT_BYTES
from handoffs.carried.quotes import Quotes
from handoffs.carried.words import NOTE, TRANSFER
from handoffs.formats.parts import joined
from handoffs.tasks import words

INTRODUCTION = (
    "From Fleet Handoffs: this was asked of you before the stop, and may be missing from your "
    "conversation."
)
MOST_QUOTES = 3
ROOM = ACCOUNT_BYTES * 3 // 4


def follows_a_stop(prompt: str) -> bool:
    return squeeze(prompt) in map(squeeze, recovery_prompts.IN_THE_SAME_CONVERSATION)


def reminder(agent: Agent, event: HookEvent) -> str:
    if not agent.session or not follows_a_stop(event.prompt):
        return ""
    was_resumed = squeeze(event.prompt) == squeeze(recovery_prompts.RESUMED)
    forgotten = agent.words.filter(perhaps_forgotten(agent, agent.session, was_resumed))
    quotes = Quotes(words.said_in(forgotten, agent)[-MOST_QUOTES:], ROOM)
    for quote in reversed(quotes.shown):
        quotes.widen(quote, ROOM - quotes.size)
    text = joined(quotes.text(is_earlier=True), quotes.text(is_earlier=False))
    return joined(INTRODUCTION, text) if text else ""


def perhaps_forgotten(agent: Agent, session: Session, was_resumed: bool) -> Q:
    prompts = agent.words.filter(session=session).exclude(occasion__in=(NOTE, TRANSFER))
    prompts = prompts.exclude(entry__kind=Kind.REMARK)
    unwritten = Q(session=session, awaits_entry=True)
    if not agent.terminal.forgets_failed_prompt:
        return unwritten
    dropped = [prompts.last()]
    if was_resumed:  # a resumed conversation has lost our earlier reminders too
        stops = agent.episodes.filter(kind__in=Episode.STOPPED, since__gt=session.created_at)
        moments = stops.order_by("-since").values_list("since", flat=True)[:MOST_QUOTES]
        dropped += [prompts.filter(created_at__lte=moment).last() for moment in moments]
    return unwritten | Q(pk__in=[word.pk for word in dropped if word])
