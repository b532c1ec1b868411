"""The Celery tasks. A message names a row, and the row says what there is to do."""

from fleet import dispatch
from fleet.background import survive
from fleet.models import Job
from fleet.worker.lanes import Lanes
from fleet.worker.scheduler import Scheduler

app = dispatch.celery_app()
scheduler = Scheduler(Lanes())


@app.task(name=dispatch.ATTEND)
def attend(agent_id: int) -> None:
    survive(scheduler.look, agent_id)


@app.task(name=dispatch.RUN_JOB)
def run_job(job_id: int) -> None:
    survive(line_up_job, job_id)


def line_up_job(job_id: int) -> None:
    job = Job.due().filter(pk=job_id).first()
    if job:
        scheduler.run_job(job)
