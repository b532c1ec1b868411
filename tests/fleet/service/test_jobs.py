"""A job that must happen is tried until it is done. Any other fails where its asker sees it."""

from dataclasses import dataclass

import pytest

from fleet import clock, dispatch, jobs
from fleet.errors import Problem
from fleet.models import Alert, Job, Worker
from fleet.presence import here
from fleet.service import jobs as running
from tests.support import until
from tests.support.panes import Agent

pytestmark = pytest.mark.both_stacks(nightly=True)


@dataclass(frozen=True)
class Needed(jobs.HostJob[str]):
    kind = "needed"
    start_within = jobs.DAY
    must_happen = True


@dataclass(frozen=True)
class Wanted(jobs.HostJob[str]):
    kind = "wanted"


@pytest.fixture
def errors(worker, settings, monkeypatch):
    """What the handler raises at its next calls, before it succeeds."""
    coming = []

    def handler():
        if coming:
            raise coming.pop(0)
        return "done"

    settings.FLEET_HOST = "host"
    kinds = dict(running.done_by(job, handler) for job in (Needed, Wanted))
    monkeypatch.setattr(running, "KINDS", kinds)
    return coming


def claim(job):
    job.change(state="running", claimed_by=here.worker)


def run(job):
    running.run(job.pk, here.worker)
    job.refresh_from_db()


def test_a_job_that_must_happen_is_done_after_its_worker_was_killed_holding_it(parts):
    parts.stop("worker")
    agent = Agent(parts, "stand-in")
    parts.start("worker", program=parts.faulty_worker("die-in-job")).wait(60)
    assert not (agent.worktree / ".fleet").exists()
    parts.start("worker")
    until((agent.worktree / ".fleet").exists, 60, parts.log)


def test_it_is_retried_at_growing_gaps_and_alerts_once_if_it_keeps_failing(errors, monkeypatch):
    errors += [OSError("No space left"), KeyError()] * 3
    job = Needed().start("host")
    gaps = []
    while errors:
        now = clock.now()
        monkeypatch.setattr(clock, "now", lambda now=now: now)
        run(job)
        run(job)  # a message that comes early does nothing
        gaps.append((job.due_at - now).total_seconds())
        monkeypatch.setattr(clock, "now", lambda due=job.due_at: due)
    run(job)
    assert gaps == [2, 4, 8, 16, 32, 64]
    assert dispatch.result_of(job, 0) == "done"
    assert "keeps failing" in Alert.objects.get().message


@pytest.mark.parametrize(
    ("declared", "error", "code"),
    [(Needed, Problem("refused", "No."), "refused"), (Wanted, KeyError(), "job-failed")],
)
def test_a_refusal_is_final_and_so_is_any_failure_of_another_job(errors, declared, error, code):
    errors.append(error)
    job = declared().start("host")
    run(job)
    assert (job.state, job.result["code"]) == ("failed", code)


@pytest.mark.parametrize("holder", ["not recorded", "silent"])
def test_jobs_that_no_live_worker_holds_are_retried_or_failed(errors, holder):
    silent = Worker.objects.create(pid=2, pid_started=2, seen_at=clock.ago(3600))
    claimed_by = silent if holder == "silent" else None  # the released version recorded none
    needed, wanted, held = (job.start("host") for job in (Needed(), Wanted(), Needed()))
    Job.objects.update(state="running", claimed_by=claimed_by)
    held.change(claimed_by=here.worker)
    running.settle_lost_jobs()
    for job in (needed, wanted, held):
        job.refresh_from_db()
    assert (needed.state, held.state) == ("pending", "running")
    with pytest.raises(Problem, match="stopped during this job"):
        dispatch.result_of(wanted, 0)


def test_a_worker_takes_back_a_job_whose_outcome_it_could_not_record(errors):
    job = Needed().start("host")
    claim(job)
    dispatch.local_worker.take_back_interrupted_jobs()
    assert Job.objects.get().state == "pending"


def test_an_act_that_no_worker_took_up_never_runs_and_a_slow_one_is_not_called_undone(
    errors, monkeypatch
):
    monkeypatch.setattr(dispatch, "LONGEST_ACT_SECONDS", 0)
    untaken, slow = Wanted().start("host"), Wanted().start("host")
    claim(Job.objects.get(pk=slow.pk))
    with pytest.raises(Problem, match="No worker"):
        dispatch.outcome_of(untaken, 0)
    assert not Job.due().exists()
    with pytest.raises(Problem, match="It goes on"):
        dispatch.outcome_of(slow, 0)


def test_a_job_that_must_happen_is_never_given_up_in_silence(errors):
    Needed().start("host")
    Wanted().start("host")
    Job.objects.update(start_by=clock.ago(1))
    running.settle_lost_jobs()
    assert set(Job.objects.values_list("state", flat=True)) == {"failed"}
    assert "(needed) on host was not done in time" in Alert.objects.get().message
