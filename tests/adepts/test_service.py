import fcntl
import os
import shutil
from threading import Timer
from unittest.mock import ANY

import pytest

from adepts import workpads
from adepts.models import Workpad
from fleet import clock, dispatch
from fleet.errors import Problem
from fleet.models import Job, Worker
from fleet.service import jobs as running
from tests.support import SAMPLES, until
from tests.support.panes import Fake

pytestmark = pytest.mark.both_stacks(nightly=True)


def test_a_workpad_is_registered_read_live_briefed_and_remembered(parts, repo):
    shutil.copytree(SAMPLES / "workpad", repo / ".workpad")
    agent = Fake(parts, worktree=repo)
    [workpad] = agent.api.get("/workpads")["items"]
    base = f"/workpads/{workpad['id']}"
    assert "**catalog-clean**" in agent.api.get("/briefing")["text"]
    [owners] = agent.api.get(f"{base}/who", path=["src/holds/a.py"])["items"]
    assert owners["domain"] == "holds-status-comment"
    parts.api.post(f"{base}/domains", {"slug": "fresh", "summary": "Just founded."})
    assert "Just founded." in agent.api.get(f"{base}/roster")["text"]
    with pytest.raises(Problem, match="outside the workpad"):
        agent.api.get(f"{base}/document", path="../cart.py")
    assert Fake(parts).api.get("/workpads")["items"] == []
    parts.stop("worker")
    remembered = agent.api.get(f"{base}/roster")
    assert (remembered["fresh"], len(remembered["items"])) == (False, 13)


def test_a_slow_write_is_waited_for(service, repo):
    shutil.copytree(SAMPLES / "workpad", repo / ".workpad")
    workpad = service.api.post("/workpads", {"path": str(repo / ".workpad")})
    path = f"/workpads/{workpad['id']}/domains/catalog-clean/journal"
    entry = {"topic": "cents", "text": "Rounded."}
    domain = repo / ".workpad/adepts/catalog-clean"
    other_writer = os.open(domain, os.O_RDONLY)
    fcntl.flock(other_writer, fcntl.LOCK_EX)
    Timer(workpads.READ_SECONDS + 1, os.close, [other_writer]).start()

    [written] = service.api.post(path, entry)["written"]

    assert list(domain.glob("journal/*-cents*.md")) == [repo / ".workpad" / written]
    service.api.post(f"/workpads/{workpad['id']}/remove")


def test_a_registered_workpad_outside_the_repository_is_found_from_inside_it(
    service, repo, tmp_path
):
    shutil.copytree(SAMPLES / "workpad", tmp_path / "tickets")
    service.fleet("adepts", "register", tmp_path / "tickets", cwd=repo)
    assert "catalog-clean" in service.fleet("roster", cwd=repo)

    service.fleet("adepts", "unregister", tmp_path / "tickets")
    until(lambda: "tickets" not in (service.home / "workpads.json").read_text())
    assert "no-workpad" in service.fleet("roster", cwd=repo, code=1)
    assert (tmp_path / "tickets/adepts/catalog-clean/CLAUDE.md").exists()


@pytest.fixture
def workpad(db, repo):
    shutil.copytree(SAMPLES / "workpad", repo / ".workpad")
    return Workpad.objects.create(host="away", path=repo / ".workpad", checkout=repo)


@pytest.mark.parametrize(
    ("route", "operation", "arguments"),
    [
        ("roster", "roster", {}),
        ("coverage", "coverage", {}),
        ("lint", "lint", {}),
        ("who?path=src/holds/a.py", "who", {"paths": ["src/holds/a.py"]}),
        ("domains/catalog-clean", "domain", {"slug": "catalog-clean"}),
        ("domains/fines-legacy", "domain", {"slug": "fines-legacy"}),
    ],
)
def test_the_api_leaves_out_nothing_that_the_host_read(
    operator, workpad, route, operation, arguments
):
    workpads.run_job(workpad.pk, operation, arguments)

    answer = operator.get(f"/api/v1/workpads/{workpad.pk}/{route}").json()

    assert answer == workpad.readings.get().answer | {"fresh": False, "read_at": ANY}


@pytest.mark.parametrize("repeated", ["while it runs", "after it has ended"])
def test_a_write_that_outlasts_the_wait_is_done_once(operator, workpad, monkeypatch, repeated):
    def start_slow_job(*arguments, **more):
        job = start_job(*arguments, **more)
        job.change(state="running")
        return job

    start_job, result_of = dispatch.start_job, dispatch.result_of
    monkeypatch.setattr(dispatch, "start_job", start_slow_job)
    monkeypatch.setattr(dispatch, "result_of", lambda job, wait: result_of(job, 0))
    path = f"/workpads/{workpad.pk}/domains/catalog-clean/journal"
    entry = {"topic": "cents", "text": "Rounded."}
    assert operator.call(path, entry, 409)["code"] == "outcome-unknown"
    if repeated == "while it runs":
        operator.call(path, entry, 409)
    Job.objects.update(state="pending", start_by=clock.after(60))  # so that we can claim it
    running.run(Job.objects.get().pk, Worker.objects.create(pid=1, pid_started=1))

    [written] = operator.call(path, entry)["written"]

    assert list(workpad.path.rglob("*-cents*.md")) == [workpad.path / written]
    operator.call(path, entry, 409)  # now that it has been answered, the same words are a new write
    assert Job.objects.count() == 2
