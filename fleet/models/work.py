from django.conf import settings
from django.db import models

from fleet import clock
from fleet.models.base import Record


class Worker(Record):
    """A running `fleet worker`. One that stops cleanly deletes its row."""

    host = models.CharField(max_length=255)
    pid = models.BigIntegerField()
    pid_started = models.BigIntegerField()
    seen_at = models.DateTimeField(default=clock.now)

    @classmethod
    def alive(cls) -> "models.QuerySet[Worker]":
        return cls.objects.filter(seen_at__gt=clock.ago(settings.FLEET_WORKER_LOST_SECONDS))


class Job(Record):
    """Something that only a host can do. The web process asks, and the host's worker answers."""

    class State(models.TextChoices):
        PENDING = "pending"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    kind = models.CharField(max_length=32)
    host = models.CharField(max_length=255)
    socket_path = models.CharField(max_length=255, default="")
    arguments = models.JSONField(default=dict)
    state = models.CharField(max_length=8, choices=State, default=State.PENDING, db_index=True)
    result = models.JSONField(null=True)
    start_by = models.DateTimeField()  # later than this, nobody waits for it any more
