"""The code goes with the task: to another worktree by a fetch, or to a new agent where it lies."""

import shutil

import pytest

from fleet import clock, dispatch
from fleet.attention import recovery_policy
from fleet.models import Agent, Alert
from fleet.presence import here
from fleet.repo import packing
from fleet.service import jobs, restoring
from handoffs import purge
from handoffs.models import Bundle, Transfer
from handoffs.transfers import beginning, bundles
from tests.support import rows
from tests.support.crew import OPERATOR
from tests.support.documents import commit, git
from tests.support.forms import form_in

pytestmark = pytest.mark.both_stacks(nightly=True)
DAY = 86400


@pytest.fixture(autouse=True)
def jobs_run_at_once(monkeypatch):
    def result_of(job, wait, real=dispatch.result_of):
        jobs.run(job.pk, here.worker)
        return real(job, wait)

    monkeypatch.setattr(dispatch, "result_of", result_of)


def in_worktree(crew, repo, name):
    git(repo, "worktree", "add", "-b", name, repo.with_name(name))
    return crew.add(name, worktree=str(repo.with_name(name)), repository="shop")


@pytest.fixture
def dan(crew, repo):
    return in_worktree(crew, repo, "dan")


@pytest.fixture
def handed(crew, repo, ann, dan):
    commit(repo, "rounding.py")
    (repo / "notes.md").write_text("Refunds are next.\n")
    return crew.finished(ann, dan, rescue=True)


def fetch(hand, transfer, status=200):
    return hand.api.call(f"/transfers/{transfer.pk}/fetch", status=status)["detail"]


def test_the_taker_is_told_to_fetch_and_gets_the_work_as_it_was_at_the_transfer(repo, dan, handed):
    assert f"run `fleet transfers fetch {handed.pk}`" in dan.told[0]
    (repo / "notes.md").write_text("The giver has other work now.\n")

    assert fetch(dan, handed).startswith("1 commit and 1 uncommitted file came into")
    assert (repo.with_name("dan") / "notes.md").read_text() == "Refunds are next.\n"
    assert not Bundle.objects.get().pack

    (repo.with_name("dan") / "notes.md").write_text("Done.\n")
    assert fetch(dan, handed).startswith("They were fetched before.")
    assert (repo.with_name("dan") / "notes.md").read_text() == "Done.\n"


def test_a_refused_fetch_can_be_repeated_and_needs_nothing_of_the_giver(crew, repo, ann, tmp_path):
    clone = tmp_path / "clone"
    git(repo, "clone", "--no-local", repo, clone)
    eve = crew.add("eve", worktree=str(clone), repository="shop")
    commit(repo, "rounding.py", "CENTS = 2\n")
    transfer = crew.finished(ann, eve, rescue=True)
    shutil.rmtree(repo)

    (clone / "rounding.py").write_text("Mine.\n")
    assert "your own work in rounding.py" in fetch(eve, transfer, 409)
    (clone / "rounding.py").unlink()
    fetch(eve, transfer)
    assert (clone / "rounding.py").read_text() == "CENTS = 2\n"


def test_only_who_has_the_work_fetches_it(crew, repo, ann, dan, handed):
    fetch(ann, handed, 403)
    eve = in_worktree(crew, repo, "eve")
    crew.finished(dan, eve, rescue=True)
    assert f"what is there: `fleet transfers fetch {handed.pk}`" in eve.told[0]
    fetch(dan, handed, 403)
    fetch(eve, handed)
    assert (repo.with_name("eve") / "notes.md").exists()


def test_a_holder_with_no_worktree_is_told_why_it_cannot_fetch(operator, crew, repo, dan, handed):
    eve = rows.agent("eve", host=dan.agent.host)
    beginning.request(OPERATOR, dan.agent, eve, rescue=True)
    crew.run()
    crew.run_without_panes(eve)
    refusal = operator.call(f"/transfers/{handed.pk}/fetch", status=409)["detail"]
    assert refusal.startswith(f"eve has no worktree to bring the files into. They lie in {repo}")


def test_work_that_comes_back_brings_its_old_worktree_up_to_date(crew, repo, ann, dan, handed):
    fetch(dan, handed)
    (repo.with_name("dan") / "notes.md").write_text("Refunds are done.\n")
    fetch(ann, crew.finished(dan, ann, rescue=True))
    assert (repo / "notes.md").read_text() == "Refunds are done.\n"


def test_an_operator_fetches_from_the_page(operator, repo, handed):
    form = form_in(operator.page(handed.get_absolute_url()), "FetchBundle")
    page = operator.post(form.url, form.filled("Fetch the files", {}), follow=True).text
    assert "1 uncommitted file came into" in page
    assert "Fetch the files" not in operator.page(handed.get_absolute_url())
    assert (repo.with_name("dan") / "rounding.py").exists()


def test_work_that_is_too_large_is_transferred_without_its_files(crew, repo, ann, dan):
    with (repo / "dump.sql").open("wb") as file:
        file.truncate(packing.MOST_BYTES + packing.MEGABYTE)
    transfer = crew.finished(ann, dan, rescue=True)
    assert "No files were moved. Its commits and files take 51.0 MB" in dan.told[0]
    assert f"They lie in {repo}" in fetch(dan, transfer, 409)


def test_files_that_wait_go_with_a_purged_secret_which_says_so_first(ann, dan, handed):
    entry = ann.says("answer", "The password is hunter2-hunter2.")
    planned = purge.purge(OPERATOR, entry, "", "hunter2-hunter2", dry_run=True)
    assert any(f"unfetched files of transfer {handed.pk}" in each for each in planned.effects)
    purge.purge(OPERATOR, entry, "Leaked.", "hunter2-hunter2")
    assert not Bundle.objects.get().pack
    assert "A purge dropped them" in fetch(dan, handed, 409)


def test_files_that_nobody_fetches_expire(dan, handed):
    bundles.expire(clock.now())
    assert "Nobody fetched them in time" in fetch(dan, handed, 409)


# A new agent of another runtime. The real CLIs start in tests/real/test_transfers.py.


def to_codex(caller, status=201):
    return caller.call("/transfers", {"giver": "ann", "to_runtime": "codex"}, status)


@pytest.mark.parametrize(
    "how",
    [
        {"launch_commands": {"claude": ["bwrap", "--ro-bind", "/", "/", "claude"]}},
        {"launch_commands": {}, "launch_doubt": "It runs in a sandbox."},
    ],
)
def test_no_new_agent_starts_outside_the_givers_sandbox_unasked(operator, ann, how):
    ann.agent.change(**how)
    assert "fleet agent command ann --runtime codex" in to_codex(operator, 409)["detail"]
    assert Agent.objects.count() == 1


def test_an_agent_starts_no_other(ann):
    ann.agent.change(launch_commands={"claude": ["claude"]})
    assert to_codex(ann.api, 403)["code"] == "forbidden"


def test_a_cancel_before_its_start_retires_the_new_agent(operator, ann):
    ann.agent.change(launch_commands={"claude": ["claude"]})
    begun = to_codex(operator)
    operator.call(f"/transfers/{begun['id']}/cancel")
    assert Agent.objects.get(name="ann-codex").retired_at
    assert to_codex(operator)["taker"] == "ann-codex-2"


def test_a_task_that_waited_for_the_new_agent_is_dropped_when_that_is_retired(operator, ann):
    ann.agent.change(launch_commands={"claude": ["claude"]})
    begun = to_codex(operator)
    task = operator.call("/tasks", {"text": "Round the refunds.", "agent": "ann-codex"}, 201)
    operator.call(f"/transfers/{begun['id']}/cancel")
    assert operator.read(f"/tasks/{task['id']}")["state"] == "dropped"


def test_a_restore_leaves_no_agent_that_was_yet_to_start(operator, ann):
    ann.agent.change(launch_commands={"claude": ["claude"]})
    to_codex(operator)
    restoring.stop_open_work()
    assert Agent.objects.get(name="ann-codex").retired_at


def test_a_fallback_that_cannot_start_leaves_the_work_to_recovery(crew, ann):
    ann.agent.change(launch_commands={"claude": ["claude"], "codex": ["no-such-program"]})
    recovery_policy.configure(OPERATOR, None, "auto", fallback_runtime="codex")
    ann.meets_limit("Round the prices.", DAY)
    crew.run()
    crew.run_without_panes(Transfer.objects.get().taker)
    assert Transfer.objects.values_list("state", "reason").get() == ("failed", "program-missing")

    ann.limit = None
    crew.time_passes(2 * DAY)
    assert "A usage limit cut" in ann.submitted[-1]


def test_a_fallback_runtime_that_is_refused_says_so_once(crew, ann):
    recovery_policy.configure(OPERATOR, None, "auto", fallback_runtime="codex")
    ann.meets_limit("Round the prices.", DAY)
    crew.time_passes(60)
    crew.time_passes(60)
    assert Alert.objects.filter(message__contains="No codex agent can take").count() == 1


def test_no_agent_falls_back_on_its_own_runtime_or_one_that_is_limited(crew, ann, bob):
    ann.agent.change(launch_commands={"claude": ["claude"]})
    recovery_policy.configure(OPERATOR, None, "auto", fallback_runtime="claude")
    bob.meets_limit("Go on.", DAY)
    crew.time_passes(60)
    assert not Transfer.objects.exists()

    bob.agent.change(runtime="codex")
    recovery_policy.configure(OPERATOR, ann.agent, "auto", fallback_runtime="codex")
    recovery_policy.configure(OPERATOR, None, "alert")
    ann.meets_limit("Round the prices.", DAY)
    crew.run_without_panes(ann.agent)
    assert not Transfer.objects.exists()
    assert not Alert.objects.filter(message__contains="can take").exists()
