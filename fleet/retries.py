"""What becomes of a job that did not finish: another try if it must happen, or else a failure."""

import logging

from django.db.models import QuerySet
from django.urls import reverse

from fleet import clock, jobs
from fleet.errors import Problem
from fleet.models import Alert, Job, Worker

logger = logging.getLogger(__name__)
LONGEST_GAP_SECONDS = 600
TRIES_BEFORE_ALERT = 5
HIGHEST_STATUS = 422  # a host's trouble is no fault of the web server that passes it on


def fail(job: Job, problem: Problem) -> bool:
    result = problem.as_json() | {"status": min(problem.status, HIGHEST_STATUS)}
    return job.change(as_it_was_read(job), state=Job.State.FAILED, result=result)


def retry_or_fail(job: Job, problem: Problem) -> None:
    if not jobs.declaration_of(job).must_happen:
        fail(job, problem)
        return
    gap = min(2**job.tries, LONGEST_GAP_SECONDS)
    put_back = job.change(
        as_it_was_read(job),
        state=Job.State.PENDING,
        due_at=clock.after(gap),
        claimed_by=None,
        result=problem.as_json(),
    )
    if put_back and job.tries >= TRIES_BEFORE_ALERT:
        said = f"{job} keeps failing, and is being retried. The worker's log says why."
        Alert.raise_once(f"job:{job.pk}:failing", said, reverse("console"))


def as_it_was_read(job: Job) -> dict[str, object]:
    return {"state": job.state, "tries": job.tries}


def abandoned() -> QuerySet[Job]:
    """Jobs that are marked as running, but that no live worker holds."""
    return Job.objects.filter(state=Job.State.RUNNING).exclude(claimed_by__in=Worker.alive())


def take_back(job: Job) -> None:
    logger.warning("%s was interrupted.", job)
    detail = f"The worker on {job.host} stopped during this job, so it may be partly done."
    retry_or_fail(job, Problem("job-interrupted", detail, 409))


def settle_lost_jobs() -> None:
    """A chore, since the host may never come back to do it."""
    for job in abandoned():
        take_back(job)
    for job in Job.objects.filter(state=Job.State.PENDING, start_by__lt=clock.now()):
        give_up(job)


def give_up(job: Job) -> None:
    detail = f"No worker on {job.host} did it in time. Is `fleet worker` running there?"
    failed = fail(job, Problem("no-worker", detail, 409))
    if failed and jobs.declaration_of(job).must_happen:
        said = f"{job} was not done in time, and is given up."
        Alert.raise_once(f"job:{job.pk}:given-up", said, reverse("console"))
