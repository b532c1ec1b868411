"""The user's status line and ours both work, wherever theirs is set."""

import json
import subprocess

import pytest

from fleet import install
from fleet.hooks import script
from fleet.terminal import runtimes
from tests.support import until
from tests.support.worktrees import linked_worktree, write_json

LOCAL = ".claude/settings.local.json"


def line(command):
    return {"statusLine": {"type": "command", "command": command, "padding": 2}}


def command_in(path):
    return json.loads(path.read_text())["statusLine"]["command"]


def printed_by(path):
    return subprocess.run(command_in(path), shell=True, input=b"{}", capture_output=True).stdout


@pytest.fixture
def heard(tmp_path, monkeypatch):
    """A file with the input that our hook was given."""
    program = tmp_path / "fleet"
    program.write_text(f"#!/bin/sh\ncat > {tmp_path}/heard; echo ours\n")
    program.chmod(0o755)
    monkeypatch.setattr(script, "program", lambda: str(program))
    return tmp_path / "heard"


@pytest.mark.parametrize(
    "place", [f"shop/{LOCAL}", "shop/.claude/settings.json", "home/.claude/settings.json"]
)
def test_both_lines_get_the_input_and_uninstall_restores_theirs(fleet, repo, heard, place):
    theirs = line("echo mine $(cat) # it's short")
    path = write_json(repo.parent / place, theirs)
    fleet("install", "claude", "--project", repo)
    fleet("install", "claude", "--project", repo, "--share-status-line")
    assert printed_by(repo / LOCAL) == b"mine {}\n"
    assert heard.read_text() == "{}"
    fleet("uninstall", "claude", "--project", repo)
    assert json.loads(path.read_text()) == theirs
    assert path == repo / LOCAL or not (repo / LOCAL).exists()


@pytest.mark.parametrize(
    "command", ["exit 3", "no-such-program", "until [ -e go ]; do sleep 0.1; done"]
)
def test_we_hear_the_input_when_their_line_fails_or_hangs(fleet, repo, heard, command):
    path = write_json(repo / LOCAL, line(command))
    fleet("install", "claude", "--project", repo)
    with subprocess.Popen(command_in(path), shell=True, cwd=repo, stdin=subprocess.PIPE) as both:
        both.stdin.write(b"{}")
        both.stdin.close()
        try:
            until(lambda: heard.exists() and heard.read_text() == "{}")
        finally:
            (repo / "go").touch()


def test_their_line_outlives_our_program(fleet, repo, heard):
    path = write_json(repo / LOCAL, line("cat"))
    fleet("install", "claude", "--project", repo)
    heard.with_name("fleet").unlink()
    assert printed_by(path) == b"{}\n"


def test_a_launch_shares_a_projects_line_that_hides_the_users_install(fleet, repo, heard):
    fleet("install", "claude")
    write_json(repo / ".claude/settings.json", line("echo team"))
    install.prepare(runtimes.get("claude"), repo, [])
    assert printed_by(repo / LOCAL) == b"team\n"
    assert heard.exists()
    assert "hooks" not in json.loads((repo / LOCAL).read_text())


def test_the_main_checkouts_line_is_shared_while_any_worktree_needs_it(fleet, repo, heard):
    path = write_json(repo / LOCAL, line("echo main"))
    first = linked_worktree(repo, "first")
    second = linked_worktree(repo, "second")
    for project in (first, second, repo):
        fleet("install", "claude", "--project", project)
    for project in (first, repo):
        fleet("uninstall", "claude", "--project", project)
    assert printed_by(path) == b"main\n"
    assert heard.exists()
    fleet("uninstall", "claude", "--project", second)
    assert json.loads(path.read_text()) == line("echo main")
