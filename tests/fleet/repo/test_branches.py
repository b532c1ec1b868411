"""Which commits belong to the work, where it went, and that git runs nothing for a probe."""

import os
import time

import pytest

from fleet.repo.anchors import probe, watched
from handoffs.formats.changes import drift
from tests.support.documents import commit, git, repository
from tests.support.odd_files import write


def subjects(anchors):
    return [each.partition(" ")[2] for each in anchors["commits"]]


def since(before, repo):
    return "\n".join(drift(before, probe(repo, cited=watched(before), since=before["tip"])))


@pytest.fixture
def clone(repo, tmp_path):
    git(tmp_path, "clone", str(repo), "clone")
    return tmp_path / "clone"


def test_a_branch_lists_only_its_own_latest_commits(clone):
    git(clone, "switch", "-c", "tax")
    assert subjects(probe(clone)) == []
    for number in range(7):
        commit(clone, f"{number}.py")
    assert subjects(probe(clone, began=time.time() + 60)) == [
        f"Add {n}.py" for n in range(6, 1, -1)
    ]


def test_the_trunk_lists_only_what_was_made_here_since_the_agent_began(repo, clone):
    began = time.time() - 60
    commit(clone, "ours.py")
    commit(repo, "theirs.py")
    git(clone, "pull", "--rebase")
    assert subjects(probe(clone, began=began)) == ["Add ours.py"]
    assert subjects(probe(clone, began=time.time() + 60)) == []


@pytest.fixture
def before(repo):
    """Two commits on `tax`, and one on `main` since, in the same file."""
    lines = "".join(f"line {number}\n" for number in range(20))
    commit(repo, "cart.py", lines)
    git(repo, "switch", "-c", "tax")
    commit(repo, "cart.py", f"{lines}import tax\n")
    commit(repo, "tax.py")
    anchors = probe(repo)
    git(repo, "switch", "main")
    commit(repo, "cart.py", f"# The cart\n{lines}")
    return anchors


def squash(repo, onto):
    git(repo, "switch", "-C", onto, "main")
    git(repo, "merge", "--squash", "tax")
    git(repo, "commit", "-m", "Add tax")
    git(repo, "branch", "-D", "tax")


def test_work_that_was_left_on_its_branch_is_found_there(repo, before):
    assert "The snapshot's commits are on tax." in since(before, repo)
    assert "squashed" not in since(before, repo)


def test_work_that_was_squashed_into_this_branch_is_here(repo, before):
    squash(repo, "main")
    assert "The snapshot's work is on this branch, main, squashed" in since(before, repo)


def test_work_that_was_squashed_onto_another_branch_is_found_there(repo, before):
    squash(repo, "release")
    commit(repo, "later.py")
    git(repo, "switch", "main")
    assert "The snapshot's work is on branch release, squashed" in since(before, repo)


def test_work_that_no_branch_holds_is_not_said_to_be_anywhere(repo, before):
    git(repo, "branch", "-D", "tax")
    assert f"history. See `git log {before['tip'][:7]}`." in since(before, repo)


def test_a_file_that_is_cited_without_its_folder_is_watched(repo):
    commit(repo, "shop/tax/rates.py")
    before = probe(repo, cited=["rates.py"])
    commit(repo, "shop/tax/rates.py", "changed")
    assert "files that changed: shop/tax/rates.py." in since(before, repo)


def test_no_program_in_a_repositorys_settings_is_run(repo, before, tmp_path):
    ran = tmp_path / "ran"
    program = write(tmp_path, "program", f"#!/bin/sh\ntouch {ran}\ncat\n".encode())
    program.chmod(0o755)
    squash(repo, "main")
    git(
        repo,
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        str(repository(tmp_path / "lib")),
    )
    git(repo, "commit", "-m", "Add lib")
    for folder, name in ((repo, "one"), (repo / "lib", "two")):
        write(folder, ".gitattributes", f"*.py filter={name} diff={name}\n".encode())
        for key in (
            f"filter.{name}.clean",
            f"diff.{name}.textconv",
            "diff.external",
            "core.fsmonitor",
        ):
            git(folder, "config", key, str(program))
        git(folder, "config", f"filter.{name}.required", "true")
        os.utime(folder / "cart.py", (1, 1))

    found = probe(repo, {"pushes": [""], "branches": ["tax"]}, ["gone.py"], before["tip"])

    assert (found["failed"], found["dirty"]) == ({}, ["lib", ".gitattributes"])
    assert not ran.exists()
    git(repo, "-c", "core.fsmonitor=false", "status")  # as git does when nothing stops it
    assert ran.exists()
