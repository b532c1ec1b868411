"""Whether alerts get through: a test on request, and what `fleet doctor` says."""

import secrets
from collections.abc import Iterator

from django.urls import reverse

from fleet.access import Caller
from fleet.attention.alerts import courier, destinations, notifying
from fleet.attention.alerts.destinations import Destination
from fleet.diagnosis import Check, Verdict, check
from fleet.errors import Problem
from fleet.models import Alert

MEND = "Mend or replace it if it is wrong. Then run `fleet alerts test`."


def trial_alert(caller: Caller) -> Alert:
    """It is not stored, so it is neither listed nor repeated."""
    return Alert(
        key=f"test:{secrets.token_hex(8)}",
        message=f"This is a test from {caller.name}. Alerts reach you here.",
        path=reverse("console"),
    )


def send_test(caller: Caller, targets: list[Destination]) -> dict[Destination, str]:
    """To all at once, and once. Returns what went wrong at each."""
    if not targets:
        raise Problem("no-destination", f"Alerts go nowhere. {destinations.HOW_TO_ADD}", 409)
    caller.audit("test alerts", "fleet")
    failures = notifying.send_unstored(trial_alert(caller), targets)
    for destination, failure in failures.items():
        destination.note_outcome(failure)
    return failures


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
