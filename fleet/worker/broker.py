"""Celery's broker when there is no Redis: kombu's in memory, woken by a message and not by a clock."""

import threading
from contextlib import suppress
from queue import Empty
from typing import Any

from kombu.transport import memory

arrived = threading.Event()


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **options: Any) -> None:
        super()._put(queue, message, **options)
        arrived.set()


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None, **_: Any) -> None:
        assert self.cycle
        while True:
            arrived.clear()
            with suppress(Empty):
                self.cycle.get(self._deliver, timeout=timeout)
                return
            if not arrived.wait(timeout):
                raise TimeoutError
