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

    @classmethod
    def served_hosts(cls) -> set[str]:
        return set(cls.alive().values_list("host", flat=True))


class Job(Record):
    """Something that only a host can do. The web process asks, and the host's worker answers."""

    class State(models.TextChoices):
        PENDING = "pending"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    OPEN = (State.PENDING, State.RUNNING)

    kind = models.CharField(max_length=32)
    host = models.CharField(max_length=255)
    socket_path = models.CharField(max_length=255, default="")
    arguments = models.JSONField(default=dict)
    state = models.CharField(max_length=8, choices=State, default=State.PENDING, db_index=True)
    result = models.JSONField(null=True)
    start_by = models.DateTimeField()  # later than this, nobody waits for it any more
    due_at = models.DateTimeField(null=True)  # of the next try, after one that failed
    is_unheard = models.BooleanField(default=False)  # its asker gave up while it ran
    tries = models.PositiveIntegerField(default=0)
    claimed_by = models.ForeignKey(Worker, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Job {self.pk} ({self.kind}) on {self.host}"

    @classmethod
    def due(cls) -> "models.QuerySet[Job]":
        now = clock.now()
        wanted = cls.objects.filter(state=cls.State.PENDING, start_by__gt=now)
        return wanted.exclude(due_at__gt=now)

    @property
    def is_open(self) -> bool:
        return self.state in self.OPEN
