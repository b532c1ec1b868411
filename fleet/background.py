"""Work in threads that must outlast any one failure, such as the database being down."""

import logging
import threading
import time
from collections.abc import Callable

from django.db import close_old_connections, connection

logger = logging.getLogger(__name__)


def repeat_in_background(seconds: float, *steps: Callable[[], None]) -> None:
    def repeat() -> None:
        while True:
            started = time.monotonic()
            for step in steps:
                survive(step)
            time.sleep(max(0, seconds - (time.monotonic() - started)))

    threading.Thread(target=repeat, daemon=True).start()


def survive(step: Callable[..., object], *arguments: object) -> bool:
    try:
        if not connection.in_atomic_block:  # closing would end that transaction
            close_old_connections()
        step(*arguments)
    except Exception:
        logger.exception("%s failed", step.__name__)
        return False
    return True
