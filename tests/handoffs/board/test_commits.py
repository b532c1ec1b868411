"""An agent is credited with what was committed in its worktree while it worked, and no more."""

import shutil

import pytest

from fleet import clock
from handoffs.board import commits
from tests.support.documents import commit, git
from tests.support.transcripts import agent_here
from tests.support.worktrees import linked_worktree

pytestmark = pytest.mark.django_db
MINUTE = 60


@pytest.fixture
def minutes_ago(monkeypatch):
    """Sets the time that git records."""

    def set_time(minutes):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{clock.ago(minutes * MINUTE):%FT%T%z}")

    return set_time


def worked(agent, first_minute, last_minute):
    ended_at = clock.ago(last_minute * MINUTE) if last_minute else None
    return agent.turns.create(started_at=clock.ago(first_minute * MINUTE), ended_at=ended_at)


def credited(agent):
    commits.read_for_ended_turns()
    return [each.subject for each in agent.commits.order_by("at", "pk")]


def test_what_a_person_commits_between_its_turns_is_not_the_agents(repo, minutes_ago):
    ada = agent_here(worktree=repo)
    worked(ada, 30, 20)
    for minutes, name in ((40, "before.py"), (25, "during.py"), (10, "after.py")):
        minutes_ago(minutes)
        commit(repo, name)
    assert credited(ada) == ["Add during.py"]
    assert ada.turns.get().git == "read"


def test_what_it_merges_from_another_worktree_stays_the_other_agents(repo, minutes_ago):
    other = linked_worktree(repo, "other")
    ada, bo = agent_here(worktree=repo), agent_here(worktree=other)
    worked(ada, 30, 20)
    worked(bo, 30, 20)
    minutes_ago(25)
    git(repo, "merge", "--ff-only", commit(other, "tax.py"))
    commit(repo, "total.py")
    assert (credited(ada), credited(bo)) == (["Add total.py"], ["Add tax.py"])


def test_in_one_worktree_a_commit_goes_to_whoever_was_working(repo, minutes_ago):
    ada, bo = agent_here(worktree=repo), agent_here(worktree=repo)
    worked(ada, 30, 20)
    worked(bo, 24, 10)
    for minutes, name in ((28, "ada.py"), (22, "either.py"), (15, "bo.py")):
        minutes_ago(minutes)
        commit(repo, name)
    assert credited(ada) == ["Add ada.py", "Add either.py"]
    assert credited(bo) == ["Add either.py", "Add bo.py"]


def test_a_long_turn_shows_its_commits_and_one_that_is_amended_counts_once(repo, minutes_ago):
    ada = agent_here(worktree=repo)
    turn = worked(ada, 30, None)
    minutes_ago(25)
    commit(repo, "tax.py")
    commits.read_for_open_turns()
    assert "Add tax.py" in credited(ada)

    git(repo, "commit", "--amend", "-m", "Work out the tax")
    turn.change(ended_at=clock.ago(20 * MINUTE))
    assert "Add tax.py" not in credited(ada)
    assert "Work out the tax" in credited(ada)


def test_a_secret_in_a_subject_is_masked(repo, minutes_ago):
    ada = agent_here(worktree=repo)
    worked(ada, 30, 20)
    minutes_ago(25)
    commit(repo, "keys.py", message="Use ghp_" + "a1B2" * 9)
    [subject] = credited(ada)
    assert "a1B2" not in subject


@pytest.mark.parametrize("fault", ["no repository", "no reflog"])
def test_a_worktree_that_git_cannot_tell_of_is_unverified(repo, fault):
    if fault == "no reflog":
        git(repo, "reflog", "expire", "--expire=all", "--all")
    else:
        shutil.rmtree(repo)
    ada = agent_here(worktree=repo)
    worked(ada, 30, 20)
    assert credited(ada) == []
    assert ada.turns.get().git == "unverified"
