"""Showing that a command is at work: on a terminal's standard error, once it has taken a while."""

import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
QUIET_SECONDS = 2.0
REDRAW_SECONDS = 0.1
terminal = threading.Lock()  # of work within work, only the outermost is shown


class Work:
    """Change any field as the work goes on. With no total, only its time is shown."""

    def __init__(self, label: str, total: int | None = None) -> None:  # hooks load no dataclasses
        self.label = label
        self.total = total
        self.done = 0


@contextmanager
def working(label: str, total: int | None = None) -> Iterator[Work]:
    """The line is erased at the end, so print nothing meanwhile."""
    work = Work(label, total)
    if not sys.stderr.isatty() or not terminal.acquire(blocking=False):
        yield work
        return
    ended = threading.Event()
    drawing = threading.Thread(target=draw, args=[work, ended], daemon=True)
    drawing.start()
    try:
        yield work
    finally:
        ended.set()
        drawing.join()
        terminal.release()


@contextmanager
def each(label: str, items: Collection[T]) -> Iterator[Iterator[T]]:
    """The items, counted as they are taken."""
    with working(label, len(items)) as work:

        def counted() -> Iterator[T]:
            for item in items:
                yield item
                work.done += 1

        yield counted()


def draw(work: Work, ended: threading.Event) -> None:
    if ended.wait(QUIET_SECONDS):
        return
    from rich import console, progress  # slow to import, and most work has ended by now

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task(work.label, total=work.total, completed=work.done)
    bar.tasks[0].start_time = bar.get_time() - QUIET_SECONDS
    with bar:
        bar.console.show_cursor()  # or a kill would leave it hidden
        while not ended.wait(REDRAW_SECONDS):
            bar.update(
                task, description=work.label, total=work.total, completed=work.done, refresh=True
            )
