"""Whether this web process keeps up with its periodic work, on which the episodes rest."""

import math
import time
from dataclasses import dataclass

STALLED_SECONDS = 60
WAKING_SECONDS = 10
CURRENT_SECONDS = 15  # after a whole round, for which the episodes say how things stand


@dataclass
class Progress:
    pid: int = 0  # of the process that started the threads, which a fork does not inherit
    last_round: float | None = None  # by `time.monotonic`
    last_round_by_wall: float | None = None  # by `time.time`, which goes on while a host sleeps
    waking_until: float = 0  # by `time.monotonic`
    unwritable_at: float = -math.inf  # by `time.monotonic`
    last_whole_round: float = 0  # by `time.time`. No chore was skipped in it, and none failed.
    newest_change: int | None = None  # at the last round, unless one has been left out since


progress = Progress()


def note_round() -> None:
    now = time.time()
    if now - (progress.last_round_by_wall or now) > STALLED_SECONDS:
        progress.waking_until = time.monotonic() + WAKING_SECONDS
    progress.last_round = time.monotonic()
    progress.last_round_by_wall = now
