"""SQLite has one writer at a time, and has the others nap and try again, in no order.

On a busy host a send would then wait for seconds among them. So the threads of a process queue
first, and only the one in front competes for the database, beside any that has the right of way.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

from fleet import right_of_way

WRITES = ("BEGIN", "INSERT", "UPDATE", "DELETE")
LOOK_SECONDS = 0.03  # how often one that waits asks whether it has been given the right of way

queues: dict[str, threading.Lock] = defaultdict(threading.Lock)  # by the database's alias


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.queue = queues[self.alias]
        self.is_in_front = False
        self.execute_wrappers.append(self.execute_in_turn)

    def execute_in_turn(self, execute: Callable[..., Any], sql: str, *more: Any) -> Any:
        if self.connection.in_transaction:
            return execute(sql, *more)
        if not sql.startswith(WRITES):
            return right_of_way.query_after_sends(execute, sql, *more)
        try:
            self.join_queue()
            return execute(sql, *more)
        finally:
            if not self.connection.in_transaction:
                self.leave_queue()

    def join_queue(self) -> None:
        deadline = time.monotonic() + self.settings_dict["OPTIONS"]["timeout"]
        while not self.is_in_front and not right_of_way.is_ours():
            if time.monotonic() > deadline:
                raise OperationalError("database is locked")
            self.is_in_front = self.queue.acquire(timeout=LOOK_SECONDS)
        right_of_way.give_way()

    def leave_queue(self) -> None:
        if self.is_in_front:
            self.is_in_front = False
            self.queue.release()

    def _commit(self) -> None:
        super()._commit()  # type: ignore[misc]  # if it fails, Django rolls back
        self.leave_queue()

    def _rollback(self) -> None:
        try:
            super()._rollback()  # type: ignore[misc]
        finally:
            self.leave_queue()

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self.leave_queue()
