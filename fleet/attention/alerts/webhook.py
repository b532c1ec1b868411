"""A signed post for each alert, for programs."""

import hashlib
import hmac
import http.client
import json
import urllib.error
import urllib.request

from django.conf import settings

from fleet.models import Alert

ANSWER_SECONDS = 5


class NoRedirects(urllib.request.HTTPRedirectHandler):
    """It would follow one with an empty GET, and take that page for a receipt."""

    def redirect_request(self, *_: object) -> None:
        return None


def failure_to_post(url: str, alert: Alert) -> str:
    """Post it, and say what went wrong. The error's own words may quote the URL."""
    raised_at = alert.created_at.isoformat()
    fields = {"id": alert.key, "text": alert.message, "url": alert.url, "at": raised_at}
    body = json.dumps(fields).encode()
    signature = hmac.new(settings.FLEET_WEBHOOK_SECRET.encode(), body, hashlib.sha256).hexdigest()
    headers = {"Content-Type": "application/json", "X-Fleet-Signature": f"sha256={signature}"}
    # On macOS, `urlopen` asks the system for its proxies, which can crash a forked process.
    proxies = urllib.request.ProxyHandler(urllib.request.getproxies_environment())
    opener = urllib.request.build_opener(proxies, NoRedirects)
    try:
        opener.open(urllib.request.Request(url, body, headers), timeout=ANSWER_SECONDS).close()
    except urllib.error.HTTPError as refusal:
        refusal.close()
        return f"It answered {refusal.code}."
    except (ValueError, http.client.InvalidURL):
        return "The URL cannot be used."
    except (OSError, http.client.HTTPException):
        return "It could not be reached, or did not answer in time."
    return ""
