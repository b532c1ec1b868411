"""Events that have lain in the mailbox for longer than a worker needs."""

import time
from collections.abc import Iterable
from contextlib import suppress

from fleet.hooks import mailbox

OVERDUE_SECONDS = 15


def overdue_events(names: Iterable[str]) -> str:
    """A sentence on the overdue events among these files, if there are any."""
    overdue = 0
    for name in filter(mailbox.EVENT_NAME.fullmatch, names):
        with suppress(FileNotFoundError):  # the worker has just taken it
            if (mailbox.folder() / name).stat().st_mtime < time.time() - OVERDUE_SECONDS:
                overdue += 1
    if not overdue:
        return ""
    events = "1 event has" if overdue == 1 else f"{overdue} events have"
    return f"{events} waited in {mailbox.folder()} for over {OVERDUE_SECONDS} s."
