"""This process as the rest of the service knows it: a row with a heartbeat, and its sockets."""

from contextlib import suppress

import psutil
from django.conf import settings
from django.db import DatabaseError
from django.urls import reverse

from fleet import clock
from fleet.models import Alert, Socket, Worker
from fleet.terminal import surroundings
from fleet.terminal.processes import Process

HEARTBEAT_SECONDS = 3.0


class Presence:
    worker: Worker
    only_sockets: frozenset[str] = frozenset()  # if empty, it serves all of its host's

    def arrive(self, socket_paths: list[str]) -> None:
        self.only_sockets = frozenset(socket_paths)
        surroundings.note_host_namespace()
        self.register()

    def register(self) -> None:
        bury_dead_workers()
        process = Process.of(psutil.Process())
        self.worker = Worker.objects.create(
            host=settings.FLEET_HOST, pid=process.pid, pid_started=process.started
        )

    def beat(self) -> None:
        if not self.worker.change(seen_at=clock.now()):  # it was given up for lost
            self.register()
        served = [socket.pk for socket in self.sockets()]
        Socket.objects.filter(pk__in=served).update(seen_at=clock.now())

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
        if not Process(worker.pid, worker.pid_started).find():
            said = f"The worker on {worker.host} died and was started again."
            Alert.raise_once(f"worker:{worker.pk}", said, reverse("console"))
            worker.delete()


here = Presence()
