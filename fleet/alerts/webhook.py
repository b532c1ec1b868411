"""A signed post for each alert, for programs. The alert's own row says how that has gone."""

import hashlib
import hmac
import http.client
import json
import urllib.error
import urllib.request

from django.conf import settings

from fleet import clock
from fleet.alerts import destinations, patience
from fleet.models import Alert

ANSWER_SECONDS = 5
MOST_IN_A_ROUND = 20


class NoRedirects(urllib.request.HTTPRedirectHandler):
    """It would follow one with an empty GET, and take that page for a receipt."""

    def redirect_request(self, *_: object) -> None:
        return None


def post_webhooks() -> None:
    due = Alert.objects.filter(webhook_due_at__lte=clock.now())
    if not due.exists():
        return
    destination = destinations.webhook()
    if not destination:
        due.update(webhook_due_at=None)
        return
    for alert in due.order_by("pk")[:MOST_IN_A_ROUND]:
        if claim_attempt(alert):
            failure = failure_to_post(alert)
            record(alert, failure)
            destination.note_outcome(failure)


def claim_attempt(alert: Alert) -> bool:
    """The next attempt is not due before this one has had its time, whichever process takes it."""
    attempts = alert.webhook_attempts + 1
    retry_at = clock.after(ANSWER_SECONDS + patience.gap_after(attempts))
    return alert.change(
        {"webhook_attempts": alert.webhook_attempts},
        webhook_attempts=attempts,
        webhook_due_at=retry_at if attempts < patience.ATTEMPTS else None,
    )


def record(alert: Alert, failure: str) -> None:
    if failure:
        alert.change(webhook_error=failure)
    else:
        alert.change(webhook_error="", webhook_due_at=None)


def failure_to_post(alert: Alert) -> str:
    """Post it, and say what went wrong. The error's own words may quote the URL."""
    try:
        post(alert)
    except urllib.error.HTTPError as refusal:
        refusal.close()
        return f"It answered {refusal.code}."
    except (ValueError, http.client.InvalidURL):
        return "The URL cannot be used."
    except (OSError, http.client.HTTPException):
        return "It could not be reached, or did not answer in time."
    return ""


def post(alert: Alert) -> None:
    raised_at = alert.created_at.isoformat()
    fields = {"id": alert.key, "text": alert.message, "url": alert.url, "at": raised_at}
    body = json.dumps(fields).encode()
    signature = hmac.new(settings.FLEET_WEBHOOK_SECRET.encode(), body, hashlib.sha256).hexdigest()
    headers = {"Content-Type": "application/json", "X-Fleet-Signature": f"sha256={signature}"}
    request = urllib.request.Request(settings.FLEET_WEBHOOK_URL, body, headers)
    # On macOS, `urlopen` asks the system for its proxies, which can crash a forked process.
    proxies = urllib.request.ProxyHandler(urllib.request.getproxies_environment())
    urllib.request.build_opener(proxies, NoRedirects).open(request, timeout=ANSWER_SECONDS).close()
