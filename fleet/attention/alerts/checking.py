"""Whether alerts get through: a test on request, and what `fleet doctor` says."""

import secrets
from collections.abc import Iterator

from django.urls import reverse

from fleet.access import Caller
from fleet.attention.alerts import courier, destinations, notifying
from fleet.diagnosis import Check, Verdict, check
from fleet.errors import Problem
from fleet.models import Alert

MEND = "Mend it and restart the service if it is wrong. Then run `fleet alerts test`."


def send_test(caller: Caller) -> list[dict[str, object]]:
    """To all at once, and once. The alert is not stored, so it is neither listed nor repeated."""
    targets = destinations.configured()
    if not targets:
        detail = "Alerts go nowhere. Start the service with FLEET_ALERT_URLS or FLEET_WEBHOOK_URL."
        raise Problem("no-destination", detail, 409)
    caller.audit("test alerts", "fleet")
    alert = Alert(
        key=f"test:{secrets.token_hex(8)}",
        message=f"This is a test from {caller.name}. Alerts reach you here.",
        path=reverse("console"),
    )
    failures = notifying.send_unstored(alert, targets)
    for destination, failure in failures.items():
        destination.note_outcome(failure)
    return [
        {"destination": each.label, "delivered": not failure, "detail": failure}
        for each, failure in failures.items()
    ]


def examine() -> Iterator[Check]:
    for destination in destinations.configured():
        subject = f"alerts to {destination.label}"
        channel = destination.channel()
        if channel.error or channel.delivered_at:
            yield check(subject, channel.error, MEND)
        elif notifying.has_bad_url(destination):
            yield check(subject, courier.BAD_URL, MEND)
        else:
            untried = check(subject, "Nothing has been sent there yet.", "fleet alerts test")
            untried["verdict"] = Verdict.UNPROVEN
            yield untried
