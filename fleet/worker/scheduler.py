"""Turning due rows into messages, and listening on the queues where they arrive."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet

from fleet import clock, dispatch, extensions, retries
from fleet.models import Agent, Job, Send
from fleet.worker import tasks
from fleet.worker.presence import here

SWEEP_SECONDS = 1.0
# A worker that dies in an agent's turn leaves open work with no due time. The slow sweep finds it.
SLOW_SWEEP_SECONDS = 10.0


class Scheduler:
    def __init__(self, consumer: Any) -> None:
        self.consumer = consumer  # Celery's
        self.listening = {""}  # socket paths

    def sweep_due_rows(self) -> None:
        for job in Job.due().filter(host=settings.FLEET_HOST):
            if not tasks.lanes.holds(tasks.errand_for_job(job)):
                self.publish(dispatch.RUN_JOB, job.pk, job.host, job.socket_path)
        self.call_for(agents_here().filter(due_at__lte=clock.now()))

    def sweep_open_work(self) -> None:
        has_work = Q(pk__in=Send.objects.filter(state__in=Send.OPEN).values("agent"))
        for agents_with_work in extensions.agents_with_work:
            has_work |= Q(pk__in=agents_with_work())
        self.call_for(agents_here().filter(has_work))

    def sweep_interrupted_jobs(self) -> None:
        """Those of dead workers, and those of ours whose outcome the database did not take."""
        ours = Job.objects.filter(state=Job.State.RUNNING, claimed_by=here.worker)
        suspects = ours | retries.abandoned()
        for job in suspects.filter(host=settings.FLEET_HOST):
            if not tasks.lanes.holds(tasks.errand_for_job(job)):
                retries.take_back(job)

    def call_for(self, agents: Iterable[Agent]) -> None:
        for agent in agents:
            if not tasks.lanes.holds(tasks.errand_for_agent(agent)):
                self.call(agent)

    def call(self, agent: Agent) -> bool:
        return self.publish(dispatch.ATTEND, agent.pk, agent.host, agent.socket_path)

    def answer_doorbell(self) -> None:
        with suppress(FileExistsError):
            os.mkfifo(dispatch.doorbell(), 0o600)
        # Open for writing too, so that the pipe never reads as ended.
        with os.fdopen(os.open(dispatch.doorbell(), os.O_RDWR), "rb") as pipe:
            for line in pipe:
                self.publish(*json.loads(line))

    def publish(self, task: str, pk: int, host: str, socket_path: str) -> bool:
        if not here.serves(host, socket_path):
            return False
        self.listen(socket_path)
        return dispatch.publish(task, pk, host, socket_path)

    def listen(self, socket_path: str) -> None:
        if socket_path in self.listening:
            return
        self.listening.add(socket_path)
        queue = dispatch.queue_name(settings.FLEET_HOST, socket_path)
        self.consumer.call_soon(self.consumer.add_task_queue, queue)
        dispatch.publish(dispatch.RUN_JOB, 0, settings.FLEET_HOST, "")  # wakes the consumer's loop


def agents_here() -> QuerySet[Agent]:
    return Agent.objects.filter(host=settings.FLEET_HOST).select_related("socket")
