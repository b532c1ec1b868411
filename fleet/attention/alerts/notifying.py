"""Sending each destination the alerts that it lacks. One that fails is retried by itself."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from threading import Thread

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet
from django.urls import reverse

from fleet import clock
from fleet.attention.alerts import courier, destinations, webhook
from fleet.attention.alerts.courier import Item, Message
from fleet.attention.alerts.destinations import Destination
from fleet.background import survive
from fleet.environment import is_loopback
from fleet.models import Alert, AlertChannel, AlertDelivery
from fleet.text.moments import span

logger = logging.getLogger(__name__)
TITLE = "Fleet Handoffs"
ROUND_SECONDS = 2
QUIET_SECONDS = 10  # after a message for people, so that a burst of alerts makes two
CLAIM_SECONDS = courier.PATIENCE + 20
POSTS_IN_A_CLAIM = courier.PATIENCE // webhook.ANSWER_SECONDS
LATE_SECONDS = 120  # from this age, an alert says how old it is
HEAD_START = timedelta(minutes=1)  # a worker may raise an alert before a web process is up
FIRST_GAP = 5  # seconds
LONGEST_GAP = 300
ATTEMPTS = 30
RETRY_SECONDS = 2 * 3600  # about what the gaps between them add up to


class Notifiers:
    """A thread for each destination while it is configured, so a slow one holds up no other."""

    def __init__(self) -> None:
        self.threads: dict[Destination, Thread] = {}

    def start_missing(self) -> None:
        self.threads = {each: thread for each, thread in self.threads.items() if thread.is_alive()}
        for destination in set(destinations.configured()) - self.threads.keys():
            self.threads[destination] = Thread(target=serve, args=[destination], daemon=True)
            self.threads[destination].start()


def serve(destination: Destination) -> None:
    if has_bad_url(destination):
        logger.warning("%s: %s No alert goes there.", destination.label, courier.BAD_URL)
    try:
        while destination in destinations.configured():
            survive(deliver, destination)
            time.sleep(ROUND_SECONDS)
    finally:
        connection.close()


def has_bad_url(destination: Destination) -> bool:
    """A message with no items is not sent."""
    if destination.is_webhook:
        return False
    return courier.failure_to_send(destination.url, Message(title="")) == courier.BAD_URL


def deliver(destination: Destination) -> None:
    """A program gets each alert by itself, oldest first. People get all that wait as one message."""
    channel = destination.channel()
    if not waiting_for(channel).exists() or not claim(channel):
        return
    alerts = list(waiting_for(channel).order_by("pk"))
    if not alerts:  # another process has just sent them
        return
    batches = [[each] for each in alerts[:POSTS_IN_A_CLAIM]] if destination.is_webhook else [alerts]
    failure = ""
    for batch in batches:
        if refusal := failure_to_send(destination, batch, clock.now()):
            failure = refusal
        else:
            settle(channel, batch, delivered=True)

    failures = channel.failures + 1 if failure else 0
    quiet = 0 if destination.is_webhook else QUIET_SECONDS
    with transaction.atomic():
        destination.note_outcome(failure)
        pause = gap_after(failures) if failure else quiet
        channel.change(failures=failures, free_at=clock.after(pause))
        # Age alone gives up on none: after a long sleep, the first attempts may find no network.
        if failures >= ATTEMPTS:
            too_old = clock.ago(RETRY_SECONDS)
            settle(channel, [each for each in alerts if each.created_at < too_old], delivered=False)
    if failures == 1:
        logger.warning("An alert did not reach %s: %s", destination.label, failure)


def waiting_for(channel: AlertChannel) -> QuerySet[Alert]:
    """A new destination is told nothing of the past."""
    in_its_time = Alert.objects.filter(created_at__gt=channel.created_at - HEAD_START)
    return in_its_time.exclude(pk__in=channel.deliveries.values("alert"))


def claim(channel: AlertChannel) -> bool:
    if channel.free_at > clock.now():
        return False
    return channel.change({"free_at": channel.free_at}, free_at=clock.after(CLAIM_SECONDS))


def gap_after(failures: int) -> int:
    return min(FIRST_GAP << (min(failures, ATTEMPTS) - 1), LONGEST_GAP)


def settle(channel: AlertChannel, alerts: list[Alert], delivered: bool) -> None:
    rows = [AlertDelivery(alert=alert, channel=channel, delivered=delivered) for alert in alerts]
    AlertDelivery.objects.bulk_create(rows, ignore_conflicts=True)


def failure_to_send(destination: Destination, alerts: list[Alert], now: datetime) -> str:
    """Send them, and say what went wrong. This needs no database."""
    if destination.is_webhook:
        [alert] = alerts
        return webhook.failure_to_post(destination.url, alert)
    items = []
    for alert in reversed(alerts):
        age = (now - alert.created_at).total_seconds()
        lateness = f"{span(age)} ago: " if age >= LATE_SECONDS else ""
        items.append(Item(lateness + alert.message, link_to(alert.path)))
    title = TITLE if len(alerts) == 1 else f"{TITLE}: {len(alerts)} alerts"
    message = Message(title, items, link_to_all=link_to(reverse("console")))
    return courier.failure_to_send(destination.url, message)


def link_to(path: str) -> str:
    """Nothing, if it would lead a phone to itself."""
    return "" if is_loopback(settings.FLEET_PUBLIC_URL) else settings.FLEET_PUBLIC_URL + path


def send_unstored(alert: Alert, targets: list[Destination]) -> dict[Destination, str]:
    """To all at once, and once. Returns what went wrong at each."""
    with ThreadPoolExecutor(len(targets)) as pool:
        failures = pool.map(lambda each: failure_to_send(each, [alert], alert.created_at), targets)
        return dict(zip(targets, failures, strict=True))
