"""What the web process does by the clock: lost workers, alerts, deadlines and retention.

They run here because they must not depend on the workers whose loss they report. Every web process
runs them, so each chore claims a row before it acts, or bears repeating.
"""

import math
import os
import threading
import time
from dataclasses import dataclass

from django.conf import settings
from django.contrib.sessions.models import Session as BrowserSession
from django.urls import reverse

from adepts import workpads
from fleet import changes, clock, readiness
from fleet.alerts import destinations, notifying, outage
from fleet.background import repeat_in_background, survive
from fleet.jobs import DAY
from fleet.models import (
    Agent,
    Alert,
    Episode,
    IdempotentReply,
    Job,
    Revision,
    Send,
    SendStep,
    SignInLink,
    Turn,
    Worker,
)
from fleet.service import jobs
from handoffs import attention, revocation, workflows
from handoffs.briefing import heard
from handoffs.cycle import autopilot
from handoffs.leading import answering, asks, notices
from handoffs.memory import spools
from handoffs.models import Commit, ContextReading
from handoffs.transcripts import erasing

ROUND_SECONDS = 2
RETENTION_ROUND_SECONDS = 600
STALLED_SECONDS = 60
WAKING_SECONDS = 10
CURRENT_SECONDS = 15


@dataclass
class Progress:
    pid: int = 0  # of the process that started the threads, which a fork does not inherit
    last_round: float | None = None  # by `time.monotonic`
    last_round_by_wall: float | None = None  # by `time.time`, which goes on while a host sleeps
    waking_until: float = 0  # by `time.monotonic`
    unwritable_at: float = -math.inf  # by `time.monotonic`
    last_whole_round: float = 0  # by `time.time`. No chore was skipped in it, and none failed.
    newest_change: int | None = None  # at the last round, unless one has been left out since


progress = Progress()
starting = threading.Lock()


def start() -> None:
    """Start this process's threads, unless it has them."""
    with starting:
        if progress.pid == os.getpid():
            return
        progress.pid = os.getpid()
    repeat_in_background(ROUND_SECONDS, take_round_unless_quiet)
    repeat_in_background(outage.ROUND_SECONDS, outage.Watch().take_turn)
    for destination in destinations.configured():
        repeat_in_background(ROUND_SECONDS, notifying.Notifier(destination).take_turn)
    repeat_in_background(RETENTION_ROUND_SECONDS, apply_retention)


def take_round_unless_quiet() -> None:
    """While nothing in the fleet changes, every other round is enough for what only time does."""
    newest = changes.newest_id()
    if newest == progress.newest_change:
        progress.newest_change = None
        return
    progress.newest_change = newest
    take_round()


def take_round() -> None:
    """After this host has slept, the workers get time to report before anything is judged."""
    note_round()
    if time.monotonic() < progress.waking_until:
        return
    succeeded = [survive(chore) for chore in CHORES]
    if all(succeeded):
        progress.last_whole_round = time.time()


def note_round() -> None:
    now = time.time()
    if now - (progress.last_round_by_wall or now) > STALLED_SECONDS:
        progress.waking_until = time.monotonic() + WAKING_SECONDS
    progress.last_round = time.monotonic()
    progress.last_round_by_wall = now


def are_running() -> bool:
    if progress.last_round is None:
        return False
    return time.monotonic() - progress.last_round < STALLED_SECONDS


def are_current() -> bool:
    """Whether the episodes can be taken to say how things stand."""
    return time.time() - progress.last_whole_round < CURRENT_SECONDS


def report_lost_workers() -> None:
    """None is blamed for a heartbeat that the database would not take, as on a full disk."""
    for worker in Worker.objects.exclude(pk__in=Worker.alive()):
        if not readiness.database_takes_writes():
            progress.unwritable_at = time.monotonic()
        if time.monotonic() - progress.unwritable_at < WAKING_SECONDS:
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
    workpads.forget_readings(cutoff)
    spools.expire(cutoff)
    erasing.expire_results(cutoff)
    heard.forget_before(cutoff)
    asks.forget_before(cutoff)


CHORES = (
    report_lost_workers,
    jobs.settle_lost_jobs,
    attention.review,
    workflows.enforce_deadlines,
    autopilot.start_waiting,
    revocation.cancel_all,
    answering.fail_the_hopeless,
    notices.withdraw_outdated,
    notices.tell_idle_leads,
)
