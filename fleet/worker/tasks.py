"""The Celery tasks. A message names a row, and the row says what there is to do."""

from fleet import dispatch, right_of_way
from fleet.chores import survive
from fleet.models import Agent, Job, Send
from fleet.worker import attending, running
from fleet.worker.lanes import Errand, Lanes

app = dispatch.celery_app()
lanes = Lanes()


@app.task(name=dispatch.ATTEND)
def attend(agent_id: int) -> None:
    survive(line_up_agent, agent_id)


@app.task(name=dispatch.RUN_JOB)
def run_job(job_id: int) -> None:
    survive(line_up_job, job_id)


def line_up_agent(agent_id: int) -> None:
    agent = Agent.objects.select_related("socket").filter(pk=agent_id).first()
    if not agent:
        return
    if right_of_way.is_claimed() and agent.sends.filter(state=Send.State.QUEUED).exists():
        right_of_way.hurry(agent.pk)
    lanes.run(errand_for_agent(agent))


def line_up_job(job_id: int) -> None:
    job = Job.due().filter(pk=job_id).first()
    if job:
        lanes.run(errand_for_job(job))


def errand_for_agent(agent: Agent) -> Errand:
    return Errand(agent.socket_path, attending.attend, agent.pk)


def errand_for_job(job: Job) -> Errand:
    return Errand(job.socket_path, running.run_job, job.pk)
