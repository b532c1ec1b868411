"""What the web process does by the clock: lost workers, alerts, deadlines and retention.

They run here because they must not depend on the workers whose loss they report. Every web process
runs them, so each chore claims a row before it acts, or bears repeating.
"""

import logging
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from django.conf import settings
from django.contrib.sessions.models import Session as BrowserSession
from django.db import close_old_connections
from django.urls import reverse

from fleet import changes, clock, extensions, retries
from fleet.alerts import destinations, notifying, webhook
from fleet.jobs import DAY
from fleet.models import (
    Alert,
    Episode,
    IdempotentReply,
    Job,
    Send,
    SendStep,
    SignInLink,
    Worker,
)

logger = logging.getLogger(__name__)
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
    repeat_in_background(ROUND_SECONDS, webhook.post_webhooks)
    for destination in destinations.for_people():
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
    chores = (report_lost_workers, retries.settle_lost_jobs, *extensions.chores)
    succeeded = [survive(chore) for chore in chores]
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


def repeat_in_background(seconds: float, *steps: Callable[[], None]) -> None:
    threading.Thread(target=repeat, args=(seconds, *steps), daemon=True).start()


def repeat(seconds: float, *steps: Callable[[], None]) -> None:
    """Take the steps for ever. One that fails, say with the database down, is tried again."""
    while True:
        started = time.monotonic()
        for step in steps:
            survive(step)
        time.sleep(max(0, seconds - (time.monotonic() - started)))


def survive(step: Callable[..., object], *arguments: object) -> bool:
    try:
        close_old_connections()
        step(*arguments)
    except Exception:
        logger.exception("%s failed", step.__name__)
        return False
    return True


def report_lost_workers() -> None:
    for worker in Worker.objects.exclude(pk__in=Worker.alive()):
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
    for trim in extensions.retention:
        trim(cutoff)
