"""Prompts that we know only from their hooks.

A runtime writes a prompt to its file after the hook, and may compact or die in between.
"""

from datetime import datetime

from fleet.models import Agent
from fleet.models.sends import OWN_PROMPT
from fleet.reports import HookEvent
from fleet.terminal.runtime import Event
from fleet.terminal.screen import squeeze
from fleet.terminal.transcripts.entries import Kind
from handoffs.briefing.accounts import Quote
from handoffs.briefing.requests import DATED_EARLY_BY
from handoffs.formats import skills
from handoffs.models import Entry, HeardPrompt
from handoffs.transcripts import masking, pauses

MOST_HEARD = 20


def on_event(agent: Agent, event: HookEvent) -> None:
    if event.event != Event.PROMPT or not event.is_news or not agent.session:
        return
    if agent.is_manual or not agent.terminal.transcript_reader or not pauses.is_on(agent):
        return
    prompt = agent.terminal.as_typed(event.prompt).strip("\n")
    if not is_from_a_person(prompt):
        return
    text = masking.fit_words(prompt)
    agent.heard_prompts.create(session=agent.session, text=text, created_at=event.at)
    too_old = agent.heard_prompts.reverse().values_list("pk", flat=True)[MOST_HEARD:]
    HeardPrompt.objects.filter(pk__in=list(too_old)).delete()


def is_from_a_person(prompt: str) -> bool:
    """In doubt it is not, and the file will tell. A CLI puts its own prompts in tags."""
    words = prompt.lstrip()
    if not words or skills.is_invoked(words):
        return False
    return not words.startswith(("<", OWN_PROMPT, "Skill: "))


def unwritten(agent: Agent, since: datetime | None, last_session: int) -> list[Quote]:
    heard = agent.heard_prompts.filter(session__lte=last_session)
    if since:
        heard = heard.filter(created_at__gt=since)
    return [Quote(each.text, each.created_at) for each in heard if not is_written(each)]


def is_written(heard: HeardPrompt) -> bool:
    """The file has it, or has gone on past the place where it would be."""
    entries = Entry.objects.filter(agent=heard.agent_id, subagent="")
    replies = entries.filter(session=heard.session_id, kind=Kind.ANSWER)
    if replies.filter(at__gt=heard.created_at).exists():
        return True
    nearby = entries.filter(
        kind__in=(Kind.PROMPT, Kind.NOTICE), at__gte=heard.created_at - DATED_EARLY_BY
    )
    texts = nearby.values_list("text", flat=True)[:MOST_HEARD]
    return squeeze(heard.text) in map(squeeze, texts)


def forget_written(agent: Agent) -> None:
    written = [heard.pk for heard in agent.heard_prompts.all() if is_written(heard)]
    if written:
        HeardPrompt.objects.filter(pk__in=written).delete()


def forget_before(cutoff: datetime) -> None:
    HeardPrompt.objects.filter(created_at__lt=cutoff).delete()
