"""Sharing a command's work among the processor's cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
MOST_PROCESSES = 8


@contextmanager
def mapped(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Iterator[Result]]:
    """The results, in order. Enter it before any thread is started, since it forks.

    A Python that was spawned instead would import from the current folder.
    """
    count = min(len(items), os.cpu_count() or 1, MOST_PROCESSES)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), obey_the_parent)
    try:
        yield pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


def obey_the_parent() -> None:
    """It answers Ctrl-C for all, and none outlives it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_the_parent, daemon=True).start()


def end_with_the_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent  # this is a child
    parent.join()
    os._exit(1)
