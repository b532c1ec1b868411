"""This process as the rest of the service knows it: a row with a heartbeat, and its sockets."""

from contextlib import suppress
from datetime import datetime

import psutil
from django.conf import settings
from django.db import DatabaseError, transaction
from django.urls import reverse

from fleet import clock
from fleet.models import Alert, Binding, Socket, Worker
from fleet.terminal import machine, surroundings
from fleet.terminal.processes import Process
from fleet.terminal.screen import PaneState

HEARTBEAT_SECONDS = 3.0


class Presence:
    worker: Worker
    watching_since: datetime  # with no gap, such as a restart or a sleep of the host
    only_sockets: frozenset[str] = frozenset()  # if empty, it serves all of its host's

    def arrive(self, socket_paths: list[str]) -> None:
        self.only_sockets = frozenset(socket_paths)
        surroundings.note_host_namespace()
        self.begin_watching()
        self.register()

    def begin_watching(self) -> None:
        """Nobody has watched this host's panes, so a busy one cannot be said to have stalled."""
        self.watching_since = clock.now()
        busy = Binding.objects.filter(socket__host=settings.FLEET_HOST, state=PaneState.BUSY)
        busy.filter(ended_at=None).update(stirred_at=clock.now())

    def register(self) -> None:
        bury_dead_workers()
        process = Process.of(psutil.Process())
        self.worker = Worker.objects.create(
            host=settings.FLEET_HOST, pid=process.pid, pid_started=process.started
        )

    def beat(self) -> None:
        if self.worker.seen_at < clock.ago(settings.FLEET_WORKER_LOST_SECONDS):
            self.begin_watching()
        served = Socket.objects.filter(host=settings.FLEET_HOST)
        if self.only_sockets:
            served = served.filter(path__in=self.only_sockets)
        with transaction.atomic():
            is_known = self.worker.change(seen_at=clock.now())
            served.update(seen_at=clock.now())
        if not is_known:  # it was given up for lost
            self.register()

    def leave(self) -> None:
        with suppress(DatabaseError):
            self.worker.delete()

    def serves(self, host: str, socket_path: str) -> bool:
        if host != settings.FLEET_HOST:
            return False
        if socket_path and self.only_sockets:
            return socket_path in self.only_sockets
        return True

    def sockets(self) -> list[Socket]:
        on_this_host = Socket.objects.filter(host=settings.FLEET_HOST)
        return [socket for socket in on_this_host if self.serves(socket.host, socket.path)]


def bury_dead_workers() -> None:
    """Deleting a dead worker's row frees the sends and the jobs that it had claimed."""
    for worker in Worker.objects.filter(host=settings.FLEET_HOST):
        if not machine.process(worker.pid, worker.pid_started).is_alive():
            said = f"The worker on {worker.host} died and was started again."
            Alert.raise_once(f"worker:{worker.pk}", said, reverse("console"))
            worker.delete()


here = Presence()
