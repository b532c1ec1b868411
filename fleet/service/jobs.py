"""Which function does each job, and what becomes of one that does not finish."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec, TypeVar, cast

from django.db.models import QuerySet
from django.urls import reverse

from adepts import jobs as adept_jobs
from adepts import workpads
from adepts import worktrees as workpad_files
from fleet import agents, clock, jobs
from fleet.agents import adopting, adoption, binding, examining, launching, worktrees
from fleet.errors import Problem
from fleet.home import host_name
from fleet.jobs import HostJob
from fleet.models import Agent, Alert, Job, Send, Worker
from fleet.presence import here
from fleet.recovery import crash_detection, reviving
from fleet.sends import operator
from handoffs import jobs as handoff_jobs
from handoffs import purge
from handoffs.briefing import files
from handoffs.cycle import preview, safety
from handoffs.cycle.examining import examine as examine_handoffs
from handoffs.memory import gates
from handoffs.models import Directive
from handoffs.review import stints
from handoffs.snapshots import grounding, outbox
from handoffs.transfers import bundles
from handoffs.transfers import steps as transfer_steps

Answer = TypeVar("Answer")
Arguments = ParamSpec("Arguments")
logger = logging.getLogger(__name__)
LONGEST_GAP_SECONDS = 600
TRIES_BEFORE_ALERT = 5
HIGHEST_STATUS = 422  # a host's trouble is no fault of the web server that passes it on


class Kind(NamedTuple):
    declaration: type[HostJob[Any]]
    function: Callable[..., Any]


def done_by(
    job: Callable[Arguments, HostJob[Answer]], function: Callable[Arguments, Answer]
) -> tuple[str, Kind]:
    """mypy checks that the two agree on the arguments and on the answer."""
    declaration = cast(type[HostJob[Answer]], job)
    return declaration.kind, Kind(declaration, function)


def read_worktree(agent_id: int) -> None:
    """What the apps need of an agent that has just been added, bound or started."""
    gates.write_local(agent_id)
    workpad_files.read_for(Agent.objects.get(pk=agent_id))


def describe(agent_id: int) -> None:
    binding.describe(Agent.objects.get(pk=agent_id))
    read_worktree(agent_id)


def bind(agent_id: int, socket_path: str, pane_id: str, claimed: str = "") -> None:
    binding.bind(agent_id, socket_path, pane_id, claimed)
    read_worktree(agent_id)


def adopt(agent_id: int, socket_path: str, pane_id: str) -> None:
    adopting.adopt(agent_id, socket_path, pane_id)
    read_worktree(agent_id)


def move(agent_id: int, folder: str) -> None:
    agent = agents.everyone().get(pk=agent_id)
    was = agent.repository
    worktrees.move(agent, folder)
    # A repository with no remote is known by its folder. Its gates must outlast a new name.
    place = was.removeprefix(f"{host_name()}:")
    if place != was and not Path(place).exists():
        for model in (Agent, Directive):
            model.objects.filter(repository=was).update(repository=agent.repository)
    read_worktree(agent_id)


def launch(agent_id: int, socket_path: str) -> None:
    gates.write_local(agent_id)  # the fleet's hold from its first command
    launching.launch(agent_id, socket_path, "launch", watch=True)
    read_worktree(agent_id)


def revive(agent_id: int, by: str) -> None:
    reviving.revive_job(agent_id, by)
    read_worktree(agent_id)


def why_it_waits(send: Send) -> str:
    return safety.guard(send) or transfer_steps.guard(send)


def release(agent_id: int, seen: str, by: str, send_id: int) -> None:
    operator.release(here.worker, why_it_waits, agent_id, seen, by, send_id)


def fetch_bundle(agent_id: int, bundle_id: int) -> str:
    with stints.not_counting(agent_id):
        return bundles.unpack(agent_id, bundle_id)


KINDS = dict(
    [
        done_by(jobs.Describe, describe),
        done_by(jobs.Examine, partial(examining.examine_all, examine_handoffs)),
        done_by(jobs.Bind, bind),
        done_by(jobs.Move, move),
        done_by(jobs.Launch, launch),
        done_by(jobs.Revive, revive),
        done_by(jobs.FindRevivable, crash_detection.find_revivable),
        done_by(jobs.ReportScreen, operator.report_screen),
        done_by(jobs.AnswerDialog, operator.answer),
        done_by(jobs.PickOption, operator.pick),
        done_by(jobs.TypeAnswer, operator.type_answer),
        done_by(jobs.Release, release),
        done_by(jobs.Clear, operator.clear),
        done_by(adoption.Search, adopting.search),
        done_by(adoption.Equip, adopting.equip),
        done_by(adoption.Adopt, adopt),
        done_by(handoff_jobs.Ground, grounding.ground_job),
        done_by(handoff_jobs.Probe, grounding.probe_job),
        done_by(handoff_jobs.PrepareBriefing, files.prepare_briefing_job),
        done_by(handoff_jobs.Preview, preview.preview_job),
        done_by(handoff_jobs.CollectOutbox, outbox.collect),
        done_by(handoff_jobs.WriteGates, gates.write_local),
        done_by(handoff_jobs.FetchBundle, fetch_bundle),
        done_by(handoff_jobs.ReadStint, stints.read_job),
        done_by(handoff_jobs.PurgeFiles, purge.purge_files),
        done_by(adept_jobs.UseWorkpad, workpads.run_job),
        done_by(adept_jobs.RegisterWorkpad, workpads.register_job),
        done_by(adept_jobs.ForgetWorkpad, workpads.forget_job),
    ]
)


def declaration_of(job: Job) -> type[HostJob[Any]]:
    """A stored job may be of a kind that no longer exists."""
    return KINDS[job.kind].declaration if job.kind in KINDS else HostJob


def run(job_id: int, worker: Worker) -> None:
    """Claim it, call its function, and record what came of it."""
    job = Job.due().filter(pk=job_id).first()
    claim = {"state": Job.State.RUNNING, "claimed_by": worker, "tries": job.tries + 1 if job else 0}
    if not job or not job.change(as_it_was_read(job), **claim):
        return
    try:
        result = KINDS[job.kind].function(**job.arguments)
        job.change({"tries": job.tries}, state=Job.State.DONE, result=result)
    except Problem as refusal:
        fail(job, refusal)
    except Exception as error:
        logger.warning("%s failed: %s", job, error, exc_info=not isinstance(error, OSError))
        retry_or_fail(job, Problem("job-failed", str(error), 409))


def fail(job: Job, problem: Problem) -> bool:
    result = problem.as_json() | {"status": min(problem.status, HIGHEST_STATUS)}
    return job.change(as_it_was_read(job), state=Job.State.FAILED, result=result)


def retry_or_fail(job: Job, problem: Problem) -> None:
    if not declaration_of(job).must_happen:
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
    if failed and declaration_of(job).must_happen:
        said = f"{job} was not done in time, and is given up."
        Alert.raise_once(f"job:{job.pk}:given-up", said, reverse("console"))
