"""The rows that a night leaves behind, with no worker."""

import time
import uuid

from django.conf import settings

from fleet import clock
from fleet.attention import rounds
from fleet.models import Worker

HOUR = 3600


def hours_ago(hours):
    return None if hours is None else clock.ago(hours * HOUR)


def keep_watch(monkeypatch):
    """As if this host's worker and the server's chores had been running for a while."""
    monkeypatch.setattr(rounds.progress, "last_whole_round", time.time() + HOUR)
    return Worker.objects.create(
        host=settings.FLEET_HOST,
        pid=1,
        pid_started=1,
        created_at=hours_ago(1),
        seen_at=hours_ago(-1),
    )


def turn(agent, began, ended, answer="", **fields):
    """Its times are hours ago."""
    fields = {"ending": "" if ended is None else "answered", "git": "read"} | fields
    return agent.turns.create(
        started_at=hours_ago(began), ended_at=hours_ago(ended), answer=answer, **fields
    )


def episode(agent, kind, began, ended=None, **fields):
    fields = {"detail": f"It is {kind}.", "path": agent.get_absolute_url()} | fields
    return agent.episodes.create(
        kind=kind,
        since=hours_ago(began),
        resolved_at=hours_ago(ended),
        cause_stands=ended is None,
        **fields,
    )


def commit(agent, subject, at, sha=""):
    return agent.commits.create(sha=sha or uuid.uuid4().hex, subject=subject, at=hours_ago(at))
