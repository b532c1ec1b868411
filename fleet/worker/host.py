"""The worker process: Celery on a threads pool, with a sweep, a watcher and a heartbeat."""

import json
import logging
import os
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from django.conf import settings
from django.db import DatabaseError
from django.db.models import Q
from django.urls import reverse

from fleet import agents, clock, dispatch, extensions
from fleet.chores import repeat, survive
from fleet.errors import Problem
from fleet.models import Agent, Alert, Job, Send, Socket, Worker
from fleet.terminal.processes import Process
from fleet.worker import binding, delivery, operator
from fleet.worker.watcher import Watcher, watched_bindings

logger = logging.getLogger(__name__)
THREADS = 16
SWEEP_SECONDS = 1.0
HEARTBEAT_SECONDS = 3.0
MOST_MOVES = 20  # in one task, so that a busy agent lets the others in


class Host:
    def __init__(self, socket_paths: list[str]) -> None:
        self.name, self.only = settings.FLEET_HOST, set(socket_paths)
        self.queues = {""}  # by socket path
        self.consumer: Any = None
        self.locks: dict[int, threading.Lock] = defaultdict(threading.Lock)
        self.wanted: set[int] = set()
        self.watchers: dict[int, tuple[Watcher, Future[None]]] = {}
        self.watching = ThreadPoolExecutor(4)
        self.worker = self.register()

    def serves(self, socket_path: str) -> bool:
        return not self.only or not socket_path or socket_path in self.only

    def register(self) -> Worker:
        """Rows of this host's dead workers go at once, which frees the sends that they claimed."""
        for other in Worker.objects.filter(host=self.name):
            if not Process(other.pid, other.pid_started).find():
                said = f"The worker on {self.name} died and was started again."
                Alert.raise_once(f"worker:{other.pk}", said, reverse("console"))
                other.delete()
        pid, started = Process.of(psutil.Process())
        return Worker.objects.create(host=self.name, pid=pid, pid_started=started)

    # Tasks

    def attend(self, agent_id: int) -> None:
        """Look at an agent. Calls that come meanwhile are folded into one more round."""
        self.wanted.add(agent_id)
        while agent_id in self.wanted and self.locks[agent_id].acquire(blocking=False):
            try:
                self.wanted.discard(agent_id)
                self.work_on(agent_id)
            finally:
                self.locks[agent_id].release()

    def work_on(self, agent_id: int) -> None:
        for _ in range(MOST_MOVES):
            agent = agents.everyone().get(pk=agent_id)
            if agent.host != self.name or not self.serves(
                agent.socket.path if agent.socket else ""
            ):
                return
            moved = any(attendant(agent) for attendant in extensions.attendants)
            if not moved and not delivery.deliver_next(agent, self.worker):
                return
        dispatch.nudge(agent)

    def run_job(self, job_id: int) -> None:
        job = Job.objects.filter(pk=job_id).first()
        claimable = {"state": Job.State.PENDING, "start_by__gt": clock.now()}
        if not job or not job.change(claimable, state=Job.State.RUNNING):
            return
        at_the_pane: dict[str, Callable[..., Any]] = {
            "bind": binding.bind,
            "launch": binding.launch,
            "answer": operator.answer,
            "release": partial(operator.release, self.worker),
            "clear": operator.clear,
        }
        others = {"describe": binding.describe, "examine": binding.examine} | extensions.jobs
        try:
            if job.kind in at_the_pane:
                with self.locks[job.arguments["agent_id"]]:
                    result = at_the_pane[job.kind](**job.arguments)
            else:
                result = others[job.kind](**job.arguments)
            job.change(state=Job.State.DONE, result=result)
        except Exception as error:
            if not isinstance(error, Problem | OSError):
                logger.exception("The %s job failed", job.kind)
            problem = (
                error if isinstance(error, Problem) else Problem("job-failed", str(error), 409)
            )
            job.change(
                state=Job.State.FAILED,
                result=problem.as_json() | {"status": min(problem.status, 422)},
            )
        if job.kind in at_the_pane:
            self.attend(job.arguments["agent_id"])

    # By the clock

    def publish(self, task: str, pk: int, host: str, socket_path: str) -> None:
        if host != self.name or not self.serves(socket_path):
            return
        self.listen(socket_path)
        dispatch.publish(task, pk, host, socket_path)

    def listen(self, socket_path: str) -> None:
        if socket_path not in self.queues and self.consumer:
            self.queues.add(socket_path)
            queue = dispatch.queue_name(self.name, socket_path)
            self.consumer.call_soon(self.consumer.add_task_queue, queue)
            dispatch.publish(dispatch.RUN_JOB, 0, self.name, "")  # wakes the consumer's loop

    def sweep(self) -> None:
        """Find work whose message was lost, or never sent."""
        jobs = Job.objects.filter(host=self.name, state=Job.State.PENDING, start_by__gt=clock.now())
        for pk, path in jobs.values_list("pk", "socket_path"):
            self.publish(dispatch.RUN_JOB, pk, self.name, path)
        due = Q(pk__in=Send.objects.filter(state__in=Send.OPEN).values("agent"))
        for more in extensions.agents_with_work:
            due |= Q(pk__in=more())
        for pk, path in Agent.objects.filter(due, host=self.name).values_list("pk", "socket__path"):
            self.publish(dispatch.ATTEND, pk, self.name, path or "")

    def sockets(self) -> list[Socket]:
        return [each for each in Socket.objects.filter(host=self.name) if self.serves(each.path)]

    def watch(self) -> None:
        """A socket that hangs keeps one thread busy, and holds up no other."""
        in_use = set(
            watched_bindings().filter(socket__host=self.name).values_list("socket", flat=True)
        )
        for socket in self.sockets():
            self.listen(socket.path)
            if socket.pk not in in_use and not socket.error:
                continue
            watcher, running = self.watchers.get(socket.pk) or (Watcher(socket), None)
            if not running or running.done():
                watcher.socket = socket
                self.watchers[socket.pk] = watcher, self.watching.submit(survive, watcher.watch)

    def beat(self) -> None:
        if not self.worker.change(seen_at=clock.now()):  # it was given up for lost
            self.worker = self.register()
        Socket.objects.filter(pk__in=[s.pk for s in self.sockets()]).update(seen_at=clock.now())

    def answer_doorbell(self) -> None:
        with suppress(FileExistsError):
            os.mkfifo(dispatch.doorbell(), 0o600)
        # Open for writing too, so that the pipe never reads as ended.
        with Path(dispatch.doorbell()).open("rb+", buffering=0) as pipe:
            for line in os.fdopen(pipe.fileno(), "rb", closefd=False):
                self.publish(*json.loads(line))

    def run(self) -> None:
        from celery import signals

        app = dispatch.celery_app()

        @app.task(name=dispatch.ATTEND)
        def attend(agent_id: int) -> None:
            survive(self.attend, agent_id)

        @app.task(name=dispatch.RUN_JOB)
        def run_job(job_id: int) -> None:
            survive(self.run_job, job_id)

        def ready(sender: Any, **_: Any) -> None:
            self.consumer = sender
            loops: list[tuple[Any, ...]] = [(HEARTBEAT_SECONDS, self.beat)]
            loops.append((SWEEP_SECONDS, self.watch, self.sweep))
            loops += [] if settings.REDIS_URL else [(1, self.answer_doorbell)]
            for loop in loops:
                threading.Thread(target=repeat, args=loop, daemon=True).start()

        signals.worker_ready.connect(ready, weak=False)
        signals.setup_logging.connect(lambda **_: None, weak=False)  # keep Django's logging
        # A worker must be the user who owns the tmux sockets, even if that is root.
        warnings.filterwarnings("ignore", "You're running the worker with superuser")
        try:
            app.Worker(
                hostname=f"fleet-{os.getpid()}@{self.name}",
                pool="threads",
                concurrency=THREADS,
                queues=[dispatch.queue_name(self.name, "")],
                without_gossip=True,
                without_mingle=True,
                without_heartbeat=True,
                quiet=True,
            ).start()
        finally:
            with suppress(DatabaseError):
                self.worker.delete()
