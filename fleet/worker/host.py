"""The worker process: Celery on a threads pool, with a scheduler, watchers and a heartbeat."""

import gc
import os
import sys
import threading
import warnings
from typing import Any

from celery import signals
from django.conf import settings

from fleet import dispatch, extensions
from fleet.chores import repeat_in_background, survive
from fleet.worker import (
    lanes,
    listening,
    older_hooks,
    presence,
    protection,
    recipes,
    scheduler,
    tasks,
    watcher,
)
from fleet.worker.presence import here


class Host:
    def __init__(self, socket_paths: list[str]) -> None:
        here.arrive(socket_paths)

    def run(self) -> None:
        signals.worker_ready.connect(start_loops)
        signals.worker_shutting_down.connect(stop_taking_work)
        signals.setup_logging.connect(keep_djangos_logging)
        # A worker must be the user who owns the tmux sockets, even if that is root.
        warnings.filterwarnings("ignore", "You're running the worker with superuser")
        try:
            tasks.app.Worker(
                hostname=f"fleet-{os.getpid()}@{settings.FLEET_HOST}",
                pool="threads",
                concurrency=lanes.THREADS,
                queues=[dispatch.queue_name(settings.FLEET_HOST, "")],
                without_gossip=True,
                without_mingle=True,
                without_heartbeat=True,
                quiet=True,
            ).start()
        finally:
            here.leave()


def start_loops(sender: Any, **_: object) -> None:
    """Each loop has a thread of its own, and takes its first round at once."""
    schedule = scheduler.Scheduler(consumer=sender)
    dispatch.own_callers.append(schedule.call)
    watchers = watcher.Watchers()

    def watch_sockets() -> None:
        sockets = here.sockets()
        for socket in sockets:
            schedule.listen(socket.path)
        watchers.watch(sockets)

    gc.freeze()  # else a hook now and then waits while all that was imported is walked through
    sys.setswitchinterval(0.0005)  # else a transaction waits 5 ms at each query, and holds its lock
    listening.Listener().start()
    survive(recipes.remember_all)
    repeat_in_background(recipes.ROUND_SECONDS, recipes.remember_all)
    threading.Thread(target=look_over_hooks, daemon=True).start()
    repeat_in_background(presence.HEARTBEAT_SECONDS, here.beat)
    repeat_in_background(scheduler.SWEEP_SECONDS, watch_sockets, schedule.sweep_due_rows)
    repeat_in_background(
        scheduler.SLOW_SWEEP_SECONDS, schedule.sweep_open_work, schedule.sweep_interrupted_jobs
    )
    for seconds, step in extensions.loops:
        repeat_in_background(seconds, step)
    if not settings.REDIS_URL:
        repeat_in_background(1, schedule.answer_doorbell)


def look_over_hooks() -> None:
    survive(protection.judge_all)
    survive(older_hooks.rewrite_once)


def stop_taking_work(**_: object) -> None:
    tasks.lanes.close()


def keep_djangos_logging(**_: object) -> None:
    """Celery leaves logging alone if anything listens to this signal."""
