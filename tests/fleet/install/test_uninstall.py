"""Uninstalling says what it did, and leaves nothing of ours that is not in use."""

import shutil

import pytest

from fleet import install
from fleet.install.skills import all_skills
from fleet.terminal import runtimes
from tests.support.documents import git, repository
from tests.support.worktrees import linked_worktree

CODEX = runtimes.get("codex")


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("last", [0, 1, 2])
def test_codexs_hooks_stay_in_the_main_checkout_until_its_last_worktree_goes(fleet, repo, last):
    projects = [repo, linked_worktree(repo, "first"), linked_worktree(repo, "second")]
    for project in projects:
        assert f"{repo}/.codex/hooks.json" in fleet("install", "codex", "--project", project)
    for project in projects[:last] + projects[last + 1 :]:
        assert f"{projects[last]}" in fleet("uninstall", "codex", "--project", project)
    assert install.is_installed(CODEX, projects[last])
    assert [git(project, "status", "--porcelain") for project in projects] == ["", "", ""]
    fleet("uninstall", "codex", "--project", projects[last])
    assert [names_in(project) for project in projects] == [[".git", "cart.py"]] * 3


def test_a_worktree_of_a_bare_repository_keeps_its_own_hooks(fleet, repo):
    git(repo.parent, "clone", "--bare", str(repo), "bare.git")
    project = linked_worktree(repo.with_name("bare.git"), "first")
    assert f"{project}/.codex/hooks.json" in fleet("install", "codex", "--project", project)


def test_what_a_deleted_worktree_left_in_the_main_checkout_is_found(fleet, repo):
    project = linked_worktree(repo, "first")
    install.prepare(CODEX, project, all_skills())
    shutil.rmtree(project)
    assert f"Removed hooks and skills from {repo}" in fleet("uninstall", "codex")
    assert names_in(repo) == [".git", "cart.py"]


def test_a_launchs_install_is_removed_and_one_that_was_asked_for_is_named(fleet, repo):
    chosen = repository(repo.with_name("chosen"))
    fleet("install", "claude", "--project", chosen)
    for project in (repo, chosen):
        install.prepare(runtimes.get("claude"), project, all_skills())
    said = fleet("uninstall", "claude")
    assert f"Removed hooks and skills from {repo}." in said
    assert f"fleet uninstall claude --project {chosen}" in said
    assert names_in(repo) == [".git", "cart.py"]
    assert "Removed" in fleet("uninstall", "claude", "--project", chosen)
    assert "Found nothing" in fleet("uninstall", "claude")


def test_the_users_install_counts_only_in_the_folder_that_the_agent_reads(fleet, repo, tmp_path):
    fleet("install", "codex")
    install.prepare(CODEX, repo, all_skills())
    assert not install.is_installed(CODEX, repo)
    install.prepare(CODEX, repo, all_skills(), {"CODEX_HOME": str(tmp_path / "other")})
    assert install.is_installed(CODEX, repo)


def test_uninstall_finds_a_launch_that_no_ledger_recorded(service, repo):
    socket = service.folder / "unrecorded.sock"
    service.sockets.add(socket)
    where = ["--worktree", repo, "--socket", socket]
    service.fleet("launch", "unrecorded", "--runtime", "stand-in", *where)
    shutil.rmtree(service.home / "installs")
    assert f"Removed hooks and skills from {repo}." in service.fleet("uninstall", "stand-in")
    assert not (repo / ".stand-in").exists()
