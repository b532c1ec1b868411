"""A stop can take the last prompt out of a conversation. Recovery's prompt brings it back."""

from fleet.models import Agent, Session
from fleet.recovery import prompts
from fleet.reports import HookEvent, Reply
from fleet.terminal.runtime import Event
from fleet.terminal.screen import squeeze
from handoffs.briefing import heard, requests
from handoffs.briefing.accounts import ACCOUNT_BYTES, Quote

INTRODUCTION = "This was asked of you before the stop, and may be missing from your conversation."
MOST_QUOTES = 3


def on_event(agent: Agent, event: HookEvent) -> Reply | None:
    if event.event != Event.PROMPT or not event.is_heard or not agent.session:
        return None
    if squeeze(event.prompt) not in map(squeeze, prompts.IN_THE_SAME_CONVERSATION):
        return None
    quotes = perhaps_forgotten(agent, agent.session)[-MOST_QUOTES:]
    if not quotes:
        return None
    requests.attribute(agent, quotes)
    shown = [quote.within(ACCOUNT_BYTES // (len(quotes) + 1)) for quote in quotes]
    return Reply(context="\n\n".join([INTRODUCTION, *shown]))


def perhaps_forgotten(agent: Agent, session: Session) -> list[Quote]:
    unwritten = heard.unwritten(agent, session.created_at, session.pk)
    if unwritten or not agent.terminal.forgets_failed_prompt:
        return unwritten
    last = session.entries.filter(by_person=True).order_by("at", "pk").last()
    return [requests.quote_of(last)] if last else []
