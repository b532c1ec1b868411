"""Who a command is under a runtime that is no agent of ours. Like Codex, this one strips variables."""

import json
import subprocess
import sys

import pytest

from tests.support import until

RUNTIME = """import os, subprocess, sys
subprocess.run(sys.argv[1:], env={name: os.environ[name] for name in ("HOME", "PATH")})
"""


@pytest.fixture
def whoami(service, tmp_path):
    """The default state folder holds the operator's token."""
    default = tmp_path / ".local/share/fleet-handoffs"
    default.parent.mkdir(parents=True)
    default.symlink_to(service.home)
    (tmp_path / "codex").write_text(RUNTIME)

    def ask(**env):
        command = [sys.executable, tmp_path / "codex", service.program, "whoami", "--json"]
        usual = {"HOME": str(tmp_path), "PATH": service.env["PATH"]}
        return json.loads(subprocess.run(command, env=usual | env, capture_output=True).stdout)

    return ask


def test_it_is_the_agent_whose_token_its_runtime_has(service, whoami):
    token = service.api.post("/agents", {"name": "by-token", "runtime": "manual"})["token"]

    assert whoami(FLEET_TOKEN=token)["name"] == "by-token"


@pytest.mark.parametrize("env", [{}, {"TMUX": "/some/socket,1,0"}])
def test_it_is_never_given_the_operators_stored_token(whoami, env):
    assert whoami(**env)["code"] == "identity-hidden"


def test_it_may_be_a_coordinator_but_not_the_operator_whose_token_its_shell_exports(
    service, whoami
):
    token = service.api.post("/tokens", {"name": "reader", "role": "coordinator"})["token"]

    assert whoami(FLEET_TOKEN=token)["role"] == "coordinator"
    assert "never the operator" in whoami(FLEET_TOKEN=service.token)["detail"]


def test_a_runtimes_variables_give_it_away_where_its_process_does_not(service):
    refusal = service.fleet("whoami", "--json", code=1, CODEX_THREAD_ID="01a2")

    assert refusal["code"] == "identity-hidden"


def test_a_person_stays_the_operator_in_a_tmux_that_a_runtime_started(service):
    socket = service.folder / "inherited.sock"
    service.sockets.add(socket)
    said = service.folder / "whoami"
    command = ["tmux", "-S", socket, "new", "-d", f"{service.program} whoami >{said} 2>&1"]

    subprocess.run(command, env=service.env | {"CLAUDE_CODE_SESSION_ID": "9e40"}, check=True)

    assert "role: operator" in until(lambda: said.exists() and said.read_text())
