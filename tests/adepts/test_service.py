import shutil
from unittest.mock import ANY

import pytest

from adepts import workpads
from adepts.models import Workpad
from fleet.errors import Problem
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
