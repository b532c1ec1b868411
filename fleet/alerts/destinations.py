"""Where alerts go. A URL holds secrets, so only its label is ever shown, and its digest stored."""

import re
from dataclasses import dataclass, field

from django.conf import settings
from django.utils.crypto import salted_hmac

from fleet import clock
from fleet.models import AlertChannel

SCHEME = re.compile(r"([a-z0-9]{1,20})://", re.IGNORECASE)


@dataclass(frozen=True)
class Destination:
    label: str
    url: str = field(repr=False)

    def channel(self) -> AlertChannel:
        key = salted_hmac(__name__, self.url, algorithm="sha256").hexdigest()
        return AlertChannel.objects.get_or_create(key=key)[0]

    def note_outcome(self, failure: str) -> None:
        if failure:
            self.channel().change(error=failure)
        else:
            self.channel().change(error="", delivered_at=clock.now())


def webhook() -> Destination | None:
    if not settings.FLEET_WEBHOOK_URL:
        return None
    return Destination("FLEET_WEBHOOK_URL", settings.FLEET_WEBHOOK_URL)


def for_people() -> list[Destination]:
    """Each is numbered as it stands in the setting. One that is there twice counts once."""
    found: dict[str, Destination] = {}
    for number, url in enumerate(settings.FLEET_ALERT_URLS, 1):
        found.setdefault(url, Destination(label_of(number, url), url))
    return list(found.values())


def label_of(number: int, url: str) -> str:
    label = f"FLEET_ALERT_URLS #{number}"
    scheme = SCHEME.match(url)
    return f"{label} ({scheme[1]})" if scheme else label
