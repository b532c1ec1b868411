"""One job's turn: claim it, call its handler, and record what came of it."""

import logging

from fleet import extensions, jobs, retries
from fleet.errors import Problem
from fleet.models import Job
from fleet.worker import attending
from fleet.worker.presence import here

logger = logging.getLogger(__name__)


def run_job(job_id: int) -> None:
    job = Job.due().filter(pk=job_id).first()
    if not job or not claim(job):
        return
    if not issubclass(jobs.declaration_of(job), jobs.PaneJob):
        carry_out(job)
        return
    agent_id = job.arguments["agent_id"]
    with attending.locks[agent_id]:
        carry_out(job)
    attending.attend(agent_id)


def claim(job: Job) -> bool:
    return job.change(
        retries.as_it_was_read(job),
        state=Job.State.RUNNING,
        claimed_by=here.worker,
        tries=job.tries + 1,
    )


def carry_out(job: Job) -> None:
    try:
        result = extensions.jobs[job.kind](**job.arguments)
        job.change({"tries": job.tries}, state=Job.State.DONE, result=result)
    except Problem as refusal:
        retries.fail(job, refusal)
    except OSError as error:
        logger.warning("%s failed: %s", job, error)
        retries.retry_or_fail(job, Problem("job-failed", str(error), 409))
    except Exception as error:
        logger.exception("%s failed", job)
        retries.retry_or_fail(job, Problem("job-failed", str(error), 409))
