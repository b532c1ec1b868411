"""Backups, exports and the home are for their owner alone, and git never picks them up."""

import subprocess

import pytest

from fleet import home
from fleet.errors import Problem
from tests.support import migrated
from tests.support.documents import commit, git, snapshot
from tests.support.panes import Agent
from tests.support.service import Service


def open_to_others(folder):
    return [path for path in [folder, *folder.rglob("*")] if path.stat().st_mode & 0o077]


def test_git_adds_no_backup_and_no_export(service, repo):
    Agent(service, "manual").api.post("/snapshots", snapshot().encode())
    commit(repo, "docs/notes.md")
    service.fleet("backup", "docs/my monday", cwd=repo)
    service.fleet("export", "out/today", cwd=repo)
    with (repo / "piped").open("wb") as file:
        subprocess.run([service.program, "backup", "-"], env=service.env, stdout=file, check=True)
    (repo / "docs/theirs.md").touch()

    git(repo, "add", "-A")

    assert git(repo, "status", "--porcelain") == "A  docs/theirs.md"
    assert list(repo.glob("out/today/.thrum/agents/*/sessions/*.md"))
    for name in ("docs/my monday", "piped", "out"):
        assert open_to_others(repo / name) == []


def test_a_place_that_git_would_add_anyway_is_refused(fleet, repo):
    commit(repo, ".gitignore", "!*.backup\n")
    assert "would-be-committed" in fleet("backup", repo / "fleet.backup", code=1)
    assert git(repo, "status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize("has_database", [False, True])
def test_a_home_that_was_open_to_others_becomes_private(repo, has_database):
    state = repo / "state"
    state.mkdir()
    state.chmod(0o755)
    if has_database:
        migrated.copy_sqlite(state)
        (state / "fleet.sqlite3").chmod(0o644)

    Service(FLEET_HOME=state, DATABASE_URL="").fleet("setup")

    assert open_to_others(state) == []
    assert git(repo, "status", "--porcelain") == ""


def test_a_folder_that_everyone_shares_is_no_home(tmp_path, monkeypatch):
    tmp_path.chmod(0o1777)
    monkeypatch.setenv("FLEET_HOME", str(tmp_path))
    with pytest.raises(Problem, match="shared with others"):
        home.make_private()
    assert tmp_path.stat().st_mode & 0o7777 == 0o1777
