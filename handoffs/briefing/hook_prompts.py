"""Prompts that we know only from their hooks.

A runtime writes a prompt to its file after the hook, and may compact or die in between.
"""

from datetime import datetime

from django.db import connection

from fleet.hooks.reports import HookEvent
from fleet.models import Agent
from fleet.models.sends import OWN_PROMPT
from fleet.terminal.runtime import Event
from fleet.terminal.transcripts import masking
from handoffs.briefing.history import History
from handoffs.formats import skills
from handoffs.models import HeardPrompt

# One statement, since the agent waits for this hook
KEEP_UNLESS_PAUSED = """
    INSERT INTO handoffs_heardprompt (agent_id, session_id, text, created_at)
    SELECT %s, %s, %s, %s WHERE NOT EXISTS (
        SELECT 1 FROM handoffs_transcriptpause
        WHERE ended_at IS NULL AND (agent_id = %s OR agent_id IS NULL)
    )
"""


def on_event(agent: Agent, event: HookEvent) -> None:
    if event.event != Event.PROMPT or not event.is_news or not agent.session_id:
        return
    if agent.is_manual or not agent.terminal.transcript_reader:
        return
    prompt = agent.terminal.as_typed(event.prompt).strip("\n")
    words = prompt.lstrip()
    # In doubt it is not a person's, and the file will tell. A CLI puts its own prompts in tags.
    if not words or skills.is_invoked(words) or words.startswith(("<", OWN_PROMPT, "Skill: ")):
        return
    text, at = masking.fit_words(prompt), connection.ops.adapt_datetimefield_value(event.at)
    with connection.cursor() as cursor:
        cursor.execute(KEEP_UNLESS_PAUSED, [agent.pk, agent.session_id, text, at, agent.pk])


def forget_written(history: History) -> None:
    unwritten = history.unwritten()
    if len(unwritten) < len(history.heard):
        HeardPrompt.objects.filter(pk__in=history.heard.keys() - unwritten).delete()
        history.heard = unwritten


def forget_before(cutoff: datetime) -> None:
    HeardPrompt.objects.filter(created_at__lt=cutoff).delete()
