"""The alert that cannot be stored: the disk is full, or the database takes no writes.

It goes straight to the destinations. When the outage ends, an ordinary alert says how long it was.
"""

import fcntl
import os
import shutil
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from fleet.attention import readiness
from fleet.attention.alerts import destinations, notifying
from fleet.attention.alerts.destinations import Destination
from fleet.models import Alert
from fleet.text.moments import span

ROUND_SECONDS = 5
GRACE = timedelta(seconds=9)  # a database's restart is over by then


@dataclass
class Outage:
    cause: str
    since: datetime  # by this host's clock, since the shared one is the database's
    untold: list[Destination]
    next_try_at: datetime
    tries: int = 0

    @property
    def key(self) -> str:
        return f"outage:{self.since.isoformat()}"


class Watch:
    def __init__(self) -> None:
        self.outage: Outage | None = None
        self.home: int | None = None

    def take_turn(self) -> None:
        if not self.is_this_hosts_watch():
            return
        now = timezone.now()
        cause = ""
        if shutil.disk_usage(settings.FLEET_HOME).free < readiness.LEAST_FREE_BYTES:
            cause = f"the disk on {settings.FLEET_HOST} has no room"
        elif not readiness.database_takes_writes():
            cause = "the database takes no writes"
        outage = self.outage
        if not cause:
            if outage and outage.tries:
                lasted = span((now - outage.since).total_seconds())
                said = f"The service works again, after {lasted} in which {outage.cause}."
                Alert.raise_once(f"{outage.key}:over", said, reverse("console"))
            self.outage = None
        elif not outage:
            self.outage = Outage(cause, now, destinations.configured(), next_try_at=now + GRACE)
        elif now >= outage.next_try_at:
            outage.tries += 1
            outage.next_try_at = now + timedelta(seconds=notifying.gap_after(outage.tries))
            said = f"Agents may go unwatched, and work may wait, while {outage.cause}."
            alert = Alert(key=outage.key, message=said, path=reverse("console"), created_at=now)
            if outage.untold:
                failures = notifying.send_unstored(alert, outage.untold)
                outage.untold = [each for each in outage.untold if failures[each]]

    def is_this_hosts_watch(self) -> bool:
        """No row can be claimed in an outage. A lock on a folder needs no room on its disk."""
        if self.home is None:
            settings.FLEET_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.home = os.open(settings.FLEET_HOME, os.O_RDONLY)
        try:
            fcntl.flock(self.home, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True
