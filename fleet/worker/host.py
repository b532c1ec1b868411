"""The worker process: Celery, with a queue for each tmux socket, and the loops that run beside it."""

import gc
import json
import os
import sys
import threading
import warnings
from contextlib import suppress
from typing import Any

from celery import signals
from django.conf import settings

from fleet import dispatch, presence
from fleet.agents import older_hooks, protection, recipes, whereabouts, worktrees
from fleet.background import repeat_in_background, survive
from fleet.hooks import mailbox, script
from fleet.presence import here
from fleet.worker import tasks, wakefulness, watcher
from fleet.worker.tasks import scheduler
from handoffs.board import commits
from handoffs.briefing import tidying


class Host:
    def __init__(self, socket_paths: list[str]) -> None:
        here.arrive(socket_paths)
        self.consumer: Any = None  # Celery's
        self.queues = {""}  # that it listens on, by socket path
        self.watchers = watcher.Watchers()

    def run(self) -> None:
        signals.worker_ready.connect(self.start_loops)
        signals.setup_logging.connect(keep_djangos_logging)
        # A worker must be the user who owns the tmux sockets, even if that is root.
        warnings.filterwarnings("ignore", "You're running the worker with superuser")
        try:
            tasks.app.Worker(
                hostname=f"fleet-{os.getpid()}@{settings.FLEET_HOST}",
                pool="solo",  # a task only posts to an inbox
                queues=[dispatch.queue_name(settings.FLEET_HOST, "")],
                without_gossip=True,
                without_mingle=True,
                without_heartbeat=True,
                quiet=True,
            ).start()
        finally:
            survive(scheduler.stop)
            here.leave()

    def start_loops(self, sender: Any, **_: object) -> None:
        """Each loop has a thread of its own, and takes its first round at once."""
        self.consumer = sender
        dispatch.local_worker = scheduler
        gc.collect()
        gc.freeze()  # else a hook now and then waits while all that was imported is walked through
        sys.setswitchinterval(0.0005)  # else a transaction waits 5 ms at each query, with its lock
        script.write()
        survive(recipes.remember_all)
        threading.Thread(target=look_over_hooks, daemon=True).start()

        repeat_in_background(1, scheduler.answer_hook_bell)
        if not settings.REDIS_URL:
            repeat_in_background(1, self.answer_doorbell)
        repeat_in_background(1, mailbox.announce_listener, self.watch_sockets, scheduler.tick)
        repeat_in_background(presence.HEARTBEAT_SECONDS, here.beat)
        repeat_in_background(2, commits.read_for_ended_turns)
        repeat_in_background(
            10, scheduler.take_over, scheduler.take_back_interrupted_jobs, mailbox.tidy
        )
        repeat_in_background(whereabouts.ROUND_SECONDS, worktrees.check_all, whereabouts.note_all)
        repeat_in_background(recipes.ROUND_SECONDS, recipes.remember_all)
        repeat_in_background(60, script.write, tidying.tidy_all, commits.read_for_open_turns)
        if wakefulness.is_possible():
            repeat_in_background(wakefulness.ROUND_SECONDS, wakefulness.Wakefulness().take_turn)

    def watch_sockets(self) -> None:
        sockets = here.sockets()
        for socket in sockets:
            self.listen_on(socket.path)
        self.watchers.watch(sockets)

    def answer_doorbell(self) -> None:
        """The embedded broker lives in this process, so other processes' messages come by a pipe."""
        with suppress(FileExistsError):
            os.mkfifo(dispatch.doorbell(), 0o600)
        # Open for writing too, so that the pipe never reads as ended.
        with os.fdopen(os.open(dispatch.doorbell(), os.O_RDWR), "rb") as pipe:
            for line in pipe:
                task, pk, host, socket_path = json.loads(line)
                if here.serves(host, socket_path):
                    self.listen_on(socket_path)
                    dispatch.publish(task, pk, host, socket_path)

    def listen_on(self, socket_path: str) -> None:
        if socket_path in self.queues:
            return
        self.queues.add(socket_path)
        queue = dispatch.queue_name(settings.FLEET_HOST, socket_path)
        self.consumer.call_soon(self.consumer.add_task_queue, queue)
        dispatch.publish(dispatch.RUN_JOB, 0, settings.FLEET_HOST, "")  # wakes the consumer's loop


def look_over_hooks() -> None:
    survive(protection.judge_all)
    survive(older_hooks.rewrite_once)


def keep_djangos_logging(**_: object) -> None:
    """Celery leaves logging alone if anything listens to this signal."""
