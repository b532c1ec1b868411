"""What the web process does by the clock: lost workers, webhooks, deadlines and retention."""

import hashlib
import hmac
import http.client
import json
import logging
import threading
import time
import urllib.request
from collections.abc import Callable

from django.conf import settings
from django.contrib.sessions.models import Session as BrowserSession
from django.db import close_old_connections
from django.urls import reverse

from fleet import clock, extensions, retries
from fleet.models import (
    Alert,
    IdempotentReply,
    Job,
    Send,
    SendStep,
    SignInLink,
    SubmittedForm,
    Worker,
)

logger = logging.getLogger(__name__)
WEBHOOK_ATTEMPTS = 12  # at doubling gaps, about two hours in all


def start() -> None:
    repeat_in_background(2, report_lost_workers, retries.settle_lost_jobs, *extensions.chores)
    repeat_in_background(2, post_webhooks)
    repeat_in_background(600, apply_retention)


def repeat_in_background(seconds: float, *steps: Callable[[], None]) -> None:
    threading.Thread(target=repeat, args=(seconds, *steps), daemon=True).start()


def repeat(seconds: float, *steps: Callable[[], None]) -> None:
    """Take the steps for ever. One that fails, say with the database down, is tried again."""
    while True:
        started = time.monotonic()
        for step in steps:
            survive(step)
        time.sleep(max(0, seconds - (time.monotonic() - started)))


def survive(step: Callable[..., object], *arguments: object) -> None:
    try:
        close_old_connections()
        step(*arguments)
    except Exception:
        logger.exception("%s failed", step.__name__)


def report_lost_workers() -> None:
    for worker in Worker.objects.exclude(pk__in=Worker.alive()):
        said = f"The worker on {worker.host} has stopped answering."
        Alert.raise_once(f"worker:{worker.pk}", said, reverse("console"))
        worker.delete()


def post_webhooks() -> None:
    due = Alert.objects.filter(webhook_due_at__lte=clock.now())
    if not settings.FLEET_WEBHOOK_URL:
        if due.exists():
            due.update(webhook_due_at=None)
        return
    for alert in due.order_by("pk")[:20]:
        attempts = alert.webhook_attempts + 1
        retry = clock.after(2**attempts) if attempts < WEBHOOK_ATTEMPTS else None
        mine = {"webhook_attempts": alert.webhook_attempts}
        if alert.change(mine, webhook_attempts=attempts, webhook_due_at=retry):
            try:
                post(alert)
                alert.change(webhook_due_at=None, webhook_error="")
            except (OSError, ValueError, http.client.HTTPException) as error:
                alert.change(webhook_error=type(error).__name__)


def post(alert: Alert) -> None:
    fields = {"id": alert.key, "text": alert.message, "url": alert.url}
    body = json.dumps(fields | {"at": alert.created_at.isoformat()}).encode()
    signature = hmac.new(settings.FLEET_WEBHOOK_SECRET.encode(), body, hashlib.sha256).hexdigest()
    headers = {"Content-Type": "application/json", "X-Fleet-Signature": f"sha256={signature}"}
    request = urllib.request.Request(settings.FLEET_WEBHOOK_URL, body, headers)
    urllib.request.urlopen(request, timeout=5).close()


def apply_retention() -> None:
    """Captures and events go. Snapshots, sessions, sends and the audit log stay."""
    cutoff = clock.ago(settings.FLEET_RETENTION_DAYS * 86400)
    settled = Send.objects.filter(changed_at__lt=cutoff).exclude(state__in=Send.OPEN)
    settled.exclude(capture="").update(capture="")
    SendStep.objects.filter(send__in=settled).delete()
    Alert.objects.filter(created_at__lt=cutoff).delete()
    Job.objects.filter(start_by__lt=clock.ago(600)).delete()
    for model in (IdempotentReply, SignInLink, SubmittedForm):
        model.objects.filter(created_at__lt=clock.ago(86400)).delete()
    BrowserSession.objects.filter(expire_date__lt=clock.now()).delete()
    for trim in extensions.retention:
        trim(cutoff)
