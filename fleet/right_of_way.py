"""Letting a send pass. It is a chain of short steps, and on a full host each would wait its turn.

While one is on its way to Enter, this machine's other work pauses before its next query. The claim
is a file whose time says when it ends, so the web process and the worker share it, and a crash
leaves none. Work for the send's own agent never gives way, since the send may be waiting for it.
"""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db.backends.base.base import BaseDatabaseWrapper

LONGEST_SECONDS = 0.25  # of a claim, and of one wait, however many claims follow each other
LOOK_SECONDS = 0.01
HURRY_SECONDS = 2  # in which a send is typed, and its hook comes
PERHAPS_A_SEND = "perhaps a send"  # for the few steps before it is known whose work this is

Subject = int | str  # an agent's id, or `PERHAPS_A_SEND`


class ThisThread(threading.local):
    subject: Subject | None = None
    gives_way_from = 0.0  # by `time.monotonic`


this_thread = ThisThread()
hurried_until: dict[Subject, float] = {PERHAPS_A_SEND: math.inf}  # by `time.monotonic`


@contextmanager
def working_for(subject: Subject | None) -> Iterator[None]:
    before = this_thread.subject
    this_thread.subject = subject
    try:
        yield
    finally:
        this_thread.subject = before


def is_ours() -> bool:
    subject = this_thread.subject
    return subject is not None and time.monotonic() < hurried_until.get(subject, 0)


def sign() -> Path:
    return settings.FLEET_HOME / "right-of-way"


def claim(agent_id: int | None = None) -> None:
    if agent_id:
        hurried_until[agent_id] = time.monotonic() + HURRY_SECONDS
    set_end(time.time() + LONGEST_SECONDS)


def release() -> None:
    set_end(0)


def set_end(moment: float) -> None:
    with suppress(OSError):  # as on a full disk. The send is only slower for it.
        sign().touch()
        os.utime(sign(), (moment, moment))


def is_claimed() -> bool:
    try:
        seconds_left = sign().stat().st_mtime - time.time()
    except OSError:
        return False
    return 0 < seconds_left <= LONGEST_SECONDS  # more means that the clock was set back


def give_way() -> None:
    """A thread gives up half of its time at most."""
    began = time.monotonic()
    if began < this_thread.gives_way_from:
        return
    while is_claimed() and not is_ours() and time.monotonic() - began < LONGEST_SECONDS:
        time.sleep(LOOK_SECONDS)
    waited = time.monotonic() - began
    this_thread.gives_way_from = time.monotonic() + waited


def query_after_sends(execute: Callable[..., Any], *arguments: Any) -> Any:
    give_way()
    return execute(*arguments)


def on_new_connection(connection: BaseDatabaseWrapper, **_: object) -> None:
    """SQLite's backend sees to it itself, since a pause in a transaction there blocks the send."""
    if connection.vendor != "sqlite" and query_after_sends not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, query_after_sends)
