"""Whether alerts get through: a test on request, and what `fleet doctor` says."""

import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from django.urls import reverse

from fleet.access import Caller
from fleet.alerts import courier, destinations, notifying, webhook
from fleet.alerts.destinations import Destination
from fleet.diagnosis import Check, Verdict, check
from fleet.errors import Problem
from fleet.models import Alert

MEND = "Mend it and restart the service if it is wrong. Then run `fleet alerts test`."


@dataclass(frozen=True)
class Trial:
    destination: str
    delivered: bool
    detail: str


def every_destination() -> list[Destination]:
    return list(filter(None, [*destinations.for_people(), destinations.webhook()]))


def send_test(caller: Caller) -> list[Trial]:
    """To all at once, and once. The alert is not stored, so it is neither listed nor repeated."""
    targets = every_destination()
    if not targets:
        detail = "Alerts go nowhere. Start the service with FLEET_ALERT_URLS or FLEET_WEBHOOK_URL."
        raise Problem("no-destination", detail, 409)
    caller.audit("test alerts", "fleet")
    alert = Alert(
        key=f"test:{secrets.token_hex(8)}",
        message=f"This is a test from {caller.name}. Alerts reach you here.",
        path=reverse("console"),
    )
    message = notifying.message_of([alert])

    def failure_at(destination: Destination) -> str:
        if destination == destinations.webhook():
            return webhook.failure_to_post(alert)
        return courier.failure_to_send(destination.url, message)

    with ThreadPoolExecutor(len(targets)) as pool:
        failures = list(pool.map(failure_at, targets))
    return list(map(trial_of, targets, failures))


def trial_of(destination: Destination, failure: str) -> Trial:
    destination.note_outcome(failure)
    return Trial(destination.label, delivered=not failure, detail=failure)


def examine() -> Iterator[Check]:
    for destination in every_destination():
        yield examine_one(destination)


def examine_one(destination: Destination) -> Check:
    subject = f"alerts to {destination.label}"
    channel = destination.channel()
    if channel.error or channel.delivered_at:
        return check(subject, channel.error, MEND)
    if destination != destinations.webhook() and courier.is_bad(destination.url):
        return check(subject, courier.BAD_URL, MEND)
    untried = check(subject, "Nothing has been sent there yet.", "fleet alerts test")
    untried["verdict"] = Verdict.UNPROVEN
    return untried
