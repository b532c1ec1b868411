"""Messages for people. All the alerts that wait for a destination go there as one."""

import logging
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse

from fleet import clock
from fleet.alerts import courier, patience
from fleet.alerts.courier import Item, Message
from fleet.alerts.destinations import Destination
from fleet.models import Alert, AlertChannel, AlertDelivery

logger = logging.getLogger(__name__)
TITLE = "Fleet Handoffs"
QUIET_SECONDS = 10  # after a message, so that a burst of alerts makes two
CLAIM_SECONDS = courier.PATIENCE + 20
LATE_SECONDS = 120  # from this age, an alert says how old it is
HEAD_START = timedelta(minutes=1)  # a worker may raise an alert before a web process is up


@dataclass
class Notifier:
    """Each has a thread, so a slow destination holds up no other."""

    destination: Destination
    has_checked_url: bool = False

    def take_turn(self) -> None:
        if not self.has_checked_url:
            self.has_checked_url = True
            warn_if_bad(self.destination)
        deliver(self.destination)


def warn_if_bad(destination: Destination) -> None:
    if courier.is_bad(destination.url):
        logger.warning("%s: %s No alert goes there.", destination.label, courier.BAD_URL)


def deliver(destination: Destination) -> None:
    channel = destination.channel()
    if not waiting_for(channel).exists() or not claim(channel):
        return
    alerts = list(waiting_for(channel).order_by("-pk"))
    if not alerts:  # another process has just sent them
        return
    failure = courier.failure_to_send(destination.url, message_of(alerts))
    with transaction.atomic():
        destination.note_outcome(failure)
        if failure:
            try_later(channel, alerts)
        else:
            settle(channel, alerts, delivered=True)
            channel.change(failures=0, free_at=clock.after(QUIET_SECONDS))
    if failure and channel.failures == 1:
        logger.warning("An alert did not reach %s: %s", destination.label, failure)


def waiting_for(channel: AlertChannel) -> QuerySet[Alert]:
    """A new destination is told nothing of the past."""
    in_its_time = Alert.objects.filter(created_at__gt=channel.created_at - HEAD_START)
    return in_its_time.exclude(pk__in=channel.deliveries.values("alert"))


def claim(channel: AlertChannel) -> bool:
    if channel.free_at > clock.now():
        return False
    return channel.change({"free_at": channel.free_at}, free_at=clock.after(CLAIM_SECONDS))


def try_later(channel: AlertChannel, alerts: list[Alert]) -> None:
    """Age alone gives up on no alert: after a long sleep, the first attempts may find no network."""
    failures = channel.failures + 1
    channel.change(failures=failures, free_at=clock.after(patience.gap_after(failures)))
    if failures >= patience.ATTEMPTS:
        too_old = clock.ago(patience.RETRY_SECONDS)
        settle(channel, [alert for alert in alerts if alert.created_at < too_old], delivered=False)


def settle(channel: AlertChannel, alerts: list[Alert], delivered: bool) -> None:
    rows = [AlertDelivery(alert=alert, channel=channel, delivered=delivered) for alert in alerts]
    AlertDelivery.objects.bulk_create(rows, ignore_conflicts=True)


def message_of(alerts: list[Alert]) -> Message:
    title = TITLE if len(alerts) == 1 else f"{TITLE}: {len(alerts)} alerts"
    items = [Item(text_of(alert), alert.url) for alert in alerts]
    return Message(title, items, link_to_all=settings.FLEET_PUBLIC_URL + reverse("console"))


def text_of(alert: Alert) -> str:
    if alert.created_at > clock.ago(LATE_SECONDS):
        return alert.message
    return f"{clock.age(alert.created_at)} ago: {alert.message}"
