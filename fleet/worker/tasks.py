"""The Celery tasks. A message names a row, and the row says what there is to do."""

from django.db.models import Exists

from fleet import clock, dispatch, right_of_way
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
    lately = clock.ago(right_of_way.HURRY_SECONDS)  # an older one waits behind another
    untried = Send.objects.filter(
        agent=agent_id, state=Send.State.QUEUED, reason="", created_at__gt=lately
    )
    rows = Agent.objects.filter(pk=agent_id).values_list("socket__path", Exists(untried))
    with right_of_way.working_for(right_of_way.PERHAPS_A_SEND):
        row = rows.first()
    if not row:
        return
    socket_path, has_a_new_send = row
    if has_a_new_send:
        right_of_way.claim(agent_id)
    lanes.run(Errand(socket_path or "", attending.attend, agent_id))


def line_up_job(job_id: int) -> None:
    job = Job.due().filter(pk=job_id).first()
    if job:
        lanes.run(errand_for_job(job))


def errand_for_agent(agent: Agent) -> Errand:
    return Errand(agent.socket_path, attending.attend, agent.pk)


def errand_for_job(job: Job) -> Errand:
    return Errand(job.socket_path, running.run_job, job.pk)
