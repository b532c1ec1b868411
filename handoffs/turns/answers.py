"""A turn's last words are a piece of its transcript, and are kept by the same rules."""

from datetime import datetime

from fleet.models import Agent
from fleet.terminal.transcripts.entries import Kind
from handoffs.models import Commit, Turn
from handoffs.transcripts import masking, pauses


def fit_to_keep(agent: Agent, answer: str, said_at: datetime) -> str:
    if not answer or any(pauses.covers(pause, said_at) for pause in pauses.of(agent)):
        return ""
    return masking.fit_text(answer)


def forget_purged(agent: Agent) -> None:
    """We are not told which words went, so only answers that the transcript still has are kept."""
    still_kept = agent.entries.filter(kind=Kind.ANSWER).values("text")
    agent.turns.exclude(answer="").exclude(answer__in=still_kept).update(answer="")


def forget_before(cutoff: datetime) -> None:
    Turn.objects.filter(ended_at__lt=cutoff).delete()
    Commit.objects.filter(at__lt=cutoff).delete()
