"""SQLite has one writer at a time. The others sleep and try again, at gaps that grow to 100 ms.

So the longer a writer has waited, the worse are its chances, and on a busy host some wait for
seconds. Here the threads of a process wait in line, and the one in front tries every 1 or 2 ms.
"""

import sqlite3
import threading
import time
from collections.abc import Callable
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

from fleet.sqlite import is_urgent

WRITES = ("BEGIN", "INSERT", "UPDATE", "DELETE")
TRY_SECONDS = 0.003  # SQLite's first two gaps
HELD_BY_ANOTHER = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_BUSY_RECOVERY)

lines: dict[str, threading.Lock] = {}  # by the database's file


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.front: threading.Lock | None = None  # of the line, while we hold it
        self.is_writing = False
        self.execute_wrappers.append(self.execute_in_turn)

    @property
    def patience(self) -> float:
        return float(self.settings_dict["OPTIONS"]["timeout"])

    def execute_in_turn(
        self, execute: Callable[..., Any], sql: str, values: Any, many: bool, context: Any
    ) -> Any:
        """A batch of statements may be half done when it fails, so it is never tried again."""
        if many or self.connection.in_transaction or not sql.lstrip().startswith(WRITES):
            try:
                return execute(sql, values, many, context)
            finally:
                self.end_writing()  # if that ended the transaction, as `COMMIT` does
        deadline = time.monotonic() + self.patience
        try:
            self.begin_writing()
            while True:
                try:
                    return execute(sql, values, many, context)
                except OperationalError as error:
                    code = getattr(error.__cause__, "sqlite_errorcode", None)
                    if code not in HELD_BY_ANOTHER or time.monotonic() > deadline:
                        raise
        finally:
            self.end_writing()

    def begin_writing(self) -> None:
        self.is_writing = True
        self.set_busy_timeout(TRY_SECONDS)
        if not self.front and not is_urgent.get():
            line = lines.setdefault(str(self.settings_dict["NAME"]), threading.Lock())
            if not line.acquire(timeout=self.patience):
                raise OperationalError("database is locked")
            self.front = line

    def end_writing(self) -> None:
        if self.is_writing and not self.connection.in_transaction:
            self.leave_the_line()
            self.set_busy_timeout(self.patience)  # for all else, such as a purge's checkpoint

    def leave_the_line(self) -> None:
        front, self.front, self.is_writing = self.front, None, False
        if front:
            front.release()

    def set_busy_timeout(self, seconds: float) -> None:
        with self.wrap_database_errors:
            self.connection.execute(f"PRAGMA busy_timeout = {1000 * seconds:.0f}")

    def _commit(self) -> None:
        super()._commit()  # type: ignore[misc]  # if it fails, Django rolls back
        self.end_writing()

    def _rollback(self) -> None:
        super()._rollback()  # type: ignore[misc]  # if it fails, Django closes
        self.end_writing()

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self.leave_the_line()
