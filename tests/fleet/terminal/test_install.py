import json
import subprocess
import tomllib

import pytest

from tests.support.documents import commit, git

THEIRS = {
    "model": "opus",
    "env": {},
    "statusLine": {"type": "command", "command": "cat >/dev/null; echo 'my line'"},
    "permissions": {"allow": ["Bash(make:*)"], "deny": []},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "notify-send done"}]}]},
}


@pytest.fixture
def settings_file(repo):
    (repo / ".claude").mkdir()
    (path := repo / ".claude/settings.local.json").write_text("\ufeff" + json.dumps(THEIRS))
    return path


def test_install_keeps_the_users_settings_is_idempotent_and_is_undone(fleet, repo, settings_file):
    assert "status line is untouched" in fleet("install", "claude", "--project", repo)
    once = settings_file.read_text()
    fleet("install", "claude", "--project", repo)
    assert settings_file.read_text() == once
    merged = json.loads(once)
    assert merged["statusLine"] == THEIRS["statusLine"]
    assert merged["hooks"]["Stop"][0] == THEIRS["hooks"]["Stop"][0]
    assert merged["hooks"]["Stop"][1]["hooks"][0]["command"].startswith("/")
    assert "Edit(/.fleet/restart/**)" in merged["permissions"]["allow"]
    fleet("uninstall", "claude", "--project", repo)
    assert json.loads(settings_file.read_text()) == THEIRS
    assert list((repo / ".claude").iterdir()) == [settings_file]


def test_a_shared_status_line_still_prints_the_users_own(fleet, repo, settings_file):
    fleet("install", "claude", "--project", repo, "--share-status-line")
    fleet("install", "claude", "--project", repo)
    command = json.loads(settings_file.read_text())["statusLine"]["command"]
    assert command.count("status-tee") == 1
    assert (
        subprocess.run(command, shell=True, input=b"{}", capture_output=True).stdout == b"my line\n"
    )
    fleet("uninstall", "claude", "--project", repo)
    assert json.loads(settings_file.read_text()) == THEIRS


@pytest.mark.parametrize("runtime", ["claude", "codex", "gemini"])
def test_git_status_stays_clean_and_uninstall_leaves_nothing(fleet, repo, runtime):
    before = (repo / ".git/info/exclude").read_text()
    fleet("install", runtime, "--project", repo)
    assert git(repo, "status", "--porcelain") == ""
    [skill] = [
        path for path in repo.rglob("*") if path.is_file() and "fleet-sleep-extended" in str(path)
    ]
    text = tomllib.loads(skill.read_text())["prompt"] if runtime == "gemini" else skill.read_text()
    assert "§16" in text
    assert "stranger" in text
    fleet("uninstall", runtime, "--project", repo)
    assert sorted(path.name for path in repo.iterdir()) == [".git", "cart.py"]
    assert (repo / ".git/info/exclude").read_text() == before


def test_broken_or_tracked_settings_are_refused_and_left_alone(fleet, repo, settings_file):
    settings_file.write_text("{ nope")
    assert "is not JSON" in fleet("install", "claude", "--project", repo, code=1)
    assert settings_file.read_text() == "{ nope"
    commit(repo, ".codex/hooks.json", "{}")
    assert "fleet install codex" in fleet("install", "codex", "--project", repo, code=1)


def test_print_writes_nothing(fleet, tmp_path):
    assert (
        len(json.loads(fleet("install", "claude", "--print"))["hooks"]["SessionStart"][0]["hooks"])
        == 8
    )
    assert not (tmp_path / "home").exists()
