"""Telling a worker to look at something.

The row is the truth, and a Celery message only hurries the worker. A lost one costs a second: the
scheduler finds the agent's `Revision`, or the job's row.
"""

import hashlib
import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Protocol

from django.conf import settings
from django.db import transaction

from fleet import clock
from fleet.errors import Problem
from fleet.models import Agent, Job, Revision

if TYPE_CHECKING:
    from celery import Celery

logger = logging.getLogger(__name__)
ATTEND = "fleet.attend"
RUN_JOB = "fleet.run_job"
LONGEST_ACT_SECONDS = 50  # within the minute for which a command waits for an answer


class LocalWorker(Protocol):
    """What features may ask of the worker that they run in: `fleet.worker.scheduler.Scheduler`."""

    def serves(self, agent: Agent) -> bool: ...
    def look(self, agent_id: int, socket_path: str) -> None: ...
    def look_again(self, agent: Agent, seconds: float) -> None: ...
    def current(self, agent_id: int) -> Agent: ...
    def pause(self, seconds: float) -> None: ...


local_worker: LocalWorker | None = None  # None in the web process


def queue_name(host: str, socket_path: str) -> str:
    """One queue for each tmux socket, and one for a host's other work."""
    digest = hashlib.sha256(f"{host}:{socket_path}".encode()).hexdigest()
    return f"fleet.{digest[:16]}"


def doorbell() -> str:
    """The embedded broker lives inside the worker, which reads other processes' calls from here."""
    return str(settings.FLEET_HOME / "doorbell")


@cache
def celery_app() -> "Celery":
    from celery import Celery

    # Celery's Django fixup would reconnect to the database for every task.
    app = Celery("fleet", broker=settings.REDIS_URL or "memory://localhost", fixups=[])
    if settings.REDIS_URL:
        options = {"socket_timeout": 2, "socket_connect_timeout": 1, "max_retries": 0}
        # In a Redis that another project uses, we would else requeue its unacknowledged tasks.
        app.conf.update(broker_transport_options={**options, "global_keyprefix": "fleet:"})
    else:
        app.conf.update(broker_transport="fleet.worker.broker:Transport")
    app.conf.update(
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=0,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    return app


def publish(task: str, pk: int, host: str, socket_path: str) -> bool:
    from kombu.exceptions import OperationalError

    try:
        celery_app().send_task(task, [pk], queue=queue_name(host, socket_path))
    except OperationalError as error:
        logger.warning("The broker took no message: %s", error)
        return False
    return True


def ring(task: str, pk: int, host: str, socket_path: str) -> None:
    if settings.REDIS_URL:
        publish(task, pk, host, socket_path)
        return
    with suppress(OSError):  # no worker is listening
        descriptor = os.open(doorbell(), os.O_WRONLY | os.O_NONBLOCK)
        with os.fdopen(descriptor, "wb", buffering=0) as bell:
            bell.write(json.dumps([task, pk, host, socket_path]).encode() + b"\n")


def nudge(agent: Agent) -> None:
    """Have the agent's owner look at it now, or once the current transaction commits."""
    if local_worker and local_worker.serves(agent):
        wake = partial(local_worker.look, agent.pk, agent.socket_path)
    else:
        Revision.note(agent, "nudge")
        wake = partial(ring, ATTEND, agent.pk, agent.host, agent.socket_path)
    transaction.on_commit(wake, robust=True)


def look_again(agent: Agent, seconds: float) -> None:
    """Have this worker look at the agent in `seconds`, or up to a second later."""
    if local_worker:
        local_worker.look_again(agent, seconds)


def current(agent_id: int) -> Agent:
    """The agent, with all that its hooks have said up to this moment.

    Ask before anything is destroyed. It takes a file lock, so never ask inside a transaction.
    """
    assert local_worker
    return local_worker.current(agent_id)


def polls(seconds: float) -> Iterator[None]:
    """Yield at once, then at growing gaps until the time is up. Hooks are answered in the gaps."""
    deadline = time.monotonic() + seconds
    gap = 0.008
    yield
    while time.monotonic() < deadline:
        pause(gap)
        gap = min(gap * 1.3, 0.15)
        yield


def pause(seconds: float) -> None:
    """It ends early if the agent that is being worked for has had a hook answered."""
    (local_worker.pause if local_worker else time.sleep)(seconds)


def start_job(kind: str, host: str, socket_path: str, within: float, /, **arguments: Any) -> Job:
    job = Job.objects.create(
        kind=kind,
        host=host,
        socket_path=socket_path,
        arguments=arguments,
        start_by=clock.after(within),
    )
    transaction.on_commit(partial(ring, RUN_JOB, job.pk, host, socket_path))
    return job


def result_of(job: Job, wait: float) -> Any:
    """Wait for the worker's answer. Its refusal is raised here."""
    deadline = time.monotonic() + wait
    gap = 0.01
    while job.is_open:
        unclaimed = job.state == Job.State.PENDING and job.start_by < clock.now()
        if unclaimed or time.monotonic() > deadline:
            detail = f"No worker on {job.host} answered in time. Is `fleet worker` running there?"
            raise Problem("no-worker", detail, 409)
        time.sleep(gap)
        gap = min(gap * 1.2, 0.1)
        job.refresh_from_db(fields=["state", "result"])
    if job.state == Job.State.FAILED:
        raise Problem.from_json(job.result or {})
    return job.result


def outcome_of(job: Job, wait: float) -> Any:
    """As `result_of`, for a job that changes something. `no-worker` means that it never runs."""
    try:
        return result_of(job, max(wait, LONGEST_ACT_SECONDS))
    except Problem as problem:
        unclaimed = {"state": Job.State.PENDING}
        if not job.is_open or job.change(
            unclaimed, state=Job.State.FAILED, result=problem.as_json()
        ):
            raise
    job.change(is_unheard=True)
    detail = (
        f"The worker on {job.host} has begun this, and has not finished. It goes on, so look "
        "at what it has done before you ask for anything else."
    )
    raise Problem("outcome-unknown", detail, 409)
