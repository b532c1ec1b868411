"""Keeping a Mac from idle sleep while its agents work. Closing the lid still puts it to sleep."""

import math
import os
import shutil
import subprocess
import time

from django.conf import settings

from fleet.attention import causes
from fleet.models import Episode
from fleet.terminal.screen import PaneState

ROUND_SECONDS = 10
LINGER_SECONDS = 120  # which covers the gap between two turns, or a handoff's restart


def is_possible() -> bool:
    return bool(shutil.which("caffeinate"))


def has_work() -> bool:
    """An agent that waits for a limit's reset has work too, and a sleeping Mac would miss that."""
    busy = causes.live().filter(socket__host=settings.FLEET_HOST, state=PaneState.BUSY)
    to_be_tried = Episode.open().filter(agent__host=settings.FLEET_HOST, next_try_at__isnull=False)
    return busy.exists() or to_be_tried.exists()


class Wakefulness:
    def __init__(self) -> None:
        self.holder: subprocess.Popen[bytes] | None = None
        self.worked_at = -math.inf

    def take_turn(self) -> None:
        if has_work():
            self.worked_at = time.monotonic()
        is_wanted = time.monotonic() - self.worked_at < LINGER_SECONDS
        is_held = self.holder is not None and self.holder.poll() is None
        if is_wanted and not is_held:  # with -w it lets go when this process ends, however
            self.holder = subprocess.Popen(["caffeinate", "-i", "-w", str(os.getpid())])
        elif self.holder and is_held and not is_wanted:
            self.holder.terminate()
            self.holder.wait()
