"""Where alerts go. A URL holds secrets, so only its label is ever shown, and its digest stored."""

import re
from dataclasses import dataclass, field

from django.conf import settings
from django.utils.crypto import salted_hmac

from fleet import clock
from fleet.environment import urls_in
from fleet.home import kept_settings
from fleet.models import AlertChannel

SETTING = "FLEET_ALERT_URLS"
HOW_TO_ADD = "Run `fleet settings set FLEET_ALERT_URLS`, or open Admin, Alerts in the browser."
SCHEME = re.compile(r"([a-z0-9]{1,20})://", re.IGNORECASE)
SALT = "fleet.alerts.destinations"  # of the keys that are stored, so it never changes


@dataclass(frozen=True)
class Destination:
    label: str
    url: str = field(repr=False)
    is_webhook: bool = False

    @property
    def key(self) -> str:
        return salted_hmac(SALT, self.url, algorithm="sha256").hexdigest()

    @property
    def is_kept(self) -> bool:
        return not self.is_webhook and not settings.FLEET_ALERT_URLS

    def channel(self) -> AlertChannel:
        return AlertChannel.objects.get_or_create(key=self.key)[0]

    def note_outcome(self, failure: str) -> None:
        if failure:
            self.channel().change(error=failure)
        else:
            self.channel().change(error="", delivered_at=clock.now())


def configured() -> list[Destination]:
    """Each is numbered as it stands in the setting. One that is there twice counts once."""
    found: dict[str, Destination] = {}
    urls = settings.FLEET_ALERT_URLS or urls_in(kept_settings().get(SETTING, ""))
    for number, url in enumerate(urls, 1):
        label = f"{SETTING} #{number}"
        if scheme := SCHEME.match(url):
            label += f" ({scheme[1]})"
        found.setdefault(url, Destination(label, url))
    if url := settings.FLEET_WEBHOOK_URL:
        found[url] = Destination("FLEET_WEBHOOK_URL", url, is_webhook=True)
    return list(found.values())
