"""A turn's last words are a piece of its transcript, and are kept by the same rules."""

from datetime import datetime

from fleet.models import Agent, PurgedSecret
from handoffs.models import Commit, Turn
from handoffs.transcripts import masking, pauses


def fit_to_keep(agent: Agent, answer: str, said_at: datetime) -> str:
    if not answer or any(pauses.covers(pause, said_at) for pause in pauses.of(agent)):
        return ""
    return masking.fit_words(answer, PurgedSecret.masker())


def forget_before(cutoff: datetime) -> None:
    Turn.objects.filter(ended_at__lt=cutoff).delete()
    Commit.objects.filter(at__lt=cutoff).delete()
