"""What the web process does by the clock: lost workers, alerts, deadlines and retention.

They run here because they must not depend on the workers whose loss they report. Every web process
runs them, so each step claims a row before it acts, or bears repeating.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial

from django.conf import settings
from django.contrib.sessions.models import Session as BrowserSession
from django.urls import reverse

from adepts import workpads
from fleet import changes, clock
from fleet.attention import readiness, rounds, segment
from fleet.attention.alerts import notifying, outage
from fleet.attention.probes import exist
from fleet.background import repeat_in_background, survive
from fleet.jobs import DAY
from fleet.models import (
    Agent,
    Alert,
    Episode,
    IdempotentReply,
    Job,
    QuotaWindow,
    Revision,
    Send,
    SendStep,
    SignInLink,
    Turn,
    User,
    Worker,
)
from fleet.service import jobs, revocation
from handoffs.board import episodes
from handoffs.cycle import autopilot, workflows
from handoffs.models import Ask, Commit, ContextReading, Handoff, Transfer
from handoffs.queue import outlook
from handoffs.review import diffs
from handoffs.snapshots import spools
from handoffs.teams import answering, asks, notices
from handoffs.transcripts import erasing
from handoffs.transfers import bundles

ROUND_SECONDS = 2
RETENTION_ROUND_SECONDS = 600
OPEN_JOBS = partial(Job.objects.filter, state__in=Job.OPEN)
OPEN_SENDS = partial(Send.objects.filter, state__in=Send.OPEN)
OPEN_ASKS = partial(Ask.objects.filter, state=Ask.State.OPEN)
DISABLED_USERS = partial(User.objects.filter, is_active=False)
LEADS = partial(Agent.objects.filter, is_lead=True, retired_at=None)


starting = threading.Lock()


def start() -> None:
    """Start this process's threads, unless it has them."""
    with starting:
        if rounds.progress.pid == os.getpid():
            return
        rounds.progress.pid = os.getpid()
    repeat_in_background(ROUND_SECONDS, take_round_unless_quiet)
    repeat_in_background(outage.ROUND_SECONDS, outage.Watch().take_turn)
    repeat_in_background(notifying.ROUND_SECONDS, notifying.Notifiers().start_missing)
    repeat_in_background(segment.ROUND_SECONDS, segment.write)
    repeat_in_background(RETENTION_ROUND_SECONDS, apply_retention)


def take_round_unless_quiet() -> None:
    """While nothing in the fleet changes, every other round is enough for what only time does."""
    newest = changes.newest_id()
    if newest == rounds.progress.newest_change:
        rounds.progress.newest_change = None
        return
    rounds.progress.newest_change = newest
    take_round()


def take_round() -> None:
    """After this host has slept, the workers get time to report before anything is judged."""
    rounds.note_round()
    if time.monotonic() < rounds.progress.waking_until:
        return
    succeeded = [survive(step) for step in steps_of_a_round()]
    if all(succeeded):
        rounds.progress.last_whole_round = time.time()


def report_lost_workers() -> None:
    """None is blamed for a heartbeat that the database would not take, as on a full disk."""
    for worker in Worker.objects.exclude(pk__in=Worker.alive()):
        if not readiness.database_takes_writes():
            rounds.progress.unwritable_at = time.monotonic()
        if time.monotonic() - rounds.progress.unwritable_at < rounds.WAKING_SECONDS:
            return
        said = f"The worker on {worker.host} has stopped answering."
        Alert.raise_once(f"worker:{worker.pk}", said, reverse("console"))
        worker.delete()


def apply_retention() -> None:
    """Captures and events go. Snapshots, sessions, sends, episodes and the audit log stay."""
    cutoff = clock.ago(settings.FLEET_RETENTION_DAYS * DAY)
    settled = Send.objects.filter(changed_at__lt=cutoff).exclude(state__in=Send.OPEN)
    settled.exclude(capture="").update(capture="")
    ended_sends = Send.objects.filter(changed_at__lt=clock.ago(DAY)).exclude(state__in=Send.OPEN)
    ended_sends.exclude(unmasked="").update(unmasked="")  # cancelled, and never cleared
    SendStep.objects.filter(send__in=settled).delete()
    Episode.objects.filter(resolved_at__lt=cutoff).exclude(capture="").update(capture="")
    Alert.objects.filter(created_at__lt=cutoff).delete()
    ended = (Job.State.DONE, Job.State.FAILED)
    Job.objects.filter(state__in=ended, start_by__lt=clock.ago(600)).delete()
    for model in (IdempotentReply, SignInLink):
        model.objects.filter(created_at__lt=clock.ago(DAY)).delete()
    changes.forget_before(clock.ago(DAY))
    BrowserSession.objects.filter(expire_date__lt=clock.now()).delete()
    Revision.objects.exclude(agent__in=Agent.objects.all()).delete()
    Turn.objects.filter(ended_at__lt=cutoff).delete()
    Commit.objects.filter(at__lt=cutoff).delete()
    ContextReading.objects.filter(created_at__lt=cutoff).delete()
    QuotaWindow.objects.filter(resets_at__lt=cutoff).delete()
    workpads.forget_readings(cutoff)
    spools.expire()
    bundles.expire(cutoff)
    diffs.expire(cutoff)
    erasing.expire_results(cutoff)
    asks.forget_before(cutoff)


def steps_of_a_round() -> Iterator[Callable[[], None]]:
    """Without those that have no rows to work on, which at most times is nearly all."""
    yield report_lost_workers
    if exist(OPEN_JOBS):
        yield jobs.settle_lost_jobs
    yield episodes.review
    has_workflows = exist(Handoff.objects.live) or exist(Transfer.objects.live)
    if has_workflows:
        yield workflows.enforce_deadlines
    yield autopilot.start_waiting
    if has_workflows or exist(DISABLED_USERS):
        yield revocation.cancel_all
    if exist(outlook.in_run):
        yield outlook.report_runs_that_are_over
    if exist(OPEN_ASKS):
        yield answering.fail_the_hopeless
    if exist(LEADS) or exist(OPEN_SENDS):
        yield notices.withdraw_outdated
        yield notices.tell_idle_leads
