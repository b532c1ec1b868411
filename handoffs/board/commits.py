"""Crediting an agent with the commits that were made in its worktree during its turns."""

import time
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db.models import QuerySet

from fleet import clock
from fleet.attention.probes import exist
from fleet.models import PurgedSecret, Turn
from fleet.repo import reflog
from fleet.repo.git import ProbeFailed
from fleet.repo.reflog import Reflog
from fleet.terminal.transcripts import masking
from fleet.text import one_line
from handoffs.models import Commit

LONGEST_SUBJECT = 200
ROUNDED_BY = timedelta(seconds=1)  # git cuts its times to the second


def read_for_ended_turns() -> None:
    if exist(unread_and_ended):
        read_for(unread_and_ended())


def unread_and_ended() -> QuerySet[Turn]:
    return Turn.objects.filter(git=Turn.Git.UNREAD).exclude(ended_at=None)


def read_for_open_turns() -> None:
    """A turn may last all night."""
    read_for(Turn.objects.filter(ended_at=None))


def read_for(turns: QuerySet[Turn]) -> None:
    unread = turns.filter(git=Turn.Git.UNREAD, agent__host=settings.FLEET_HOST)
    by_worktree = defaultdict(list)
    for turn in unread.select_related("agent").defer("answer").order_by():
        by_worktree[turn.agent.worktree].append(turn)
    for worktree, its_turns in by_worktree.items():
        log = None
        with suppress(ProbeFailed):
            log = reflog.read(Path(worktree)) if worktree else None
        if not log:  # in one write, since all agents without a worktree come here
            ended = unread.filter(agent__worktree=worktree).exclude(ended_at=None)
            ended.filter(pk__lte=max(turn.pk for turn in its_turns)).update(git=Turn.Git.UNVERIFIED)
            continue
        for turn in its_turns:
            outcome = credit(turn, log)
            # A turn that is under way, or whose end has moved meanwhile, is read again.
            if not turn.is_open:
                turn.change({"ended_at": turn.ended_at}, git=outcome)


def credit(turn: Turn, log: Reflog) -> Turn.Git:
    host_is_ahead_by = time.time() - clock.now().timestamp()
    began = (turn.started_at - ROUNDED_BY).timestamp() + host_is_ahead_by
    ended = (turn.ended_at or clock.now()).timestamp() + host_is_ahead_by
    commits = [
        Commit(
            agent=turn.agent,
            sha=move.sha,
            subject=one_line(
                masking.fit_words(move.subject, PurgedSecret.masker()), LONGEST_SUBJECT
            ),
            at=max(datetime.fromtimestamp(move.at - host_is_ahead_by, UTC), turn.started_at),
        )
        for move in log.commits
        if began < move.at <= ended
    ]
    if commits:
        Commit.objects.bulk_create(commits, ignore_conflicts=True)
        turn.agent.commits.filter(sha__in=log.amended).delete()
    return Turn.Git.READ if log.reaches_back_to(began) else Turn.Git.UNVERIFIED
