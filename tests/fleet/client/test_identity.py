"""Who a command is when its runtime starts it with hardly any variables, as Codex does for MCP."""

import json
import subprocess
import sys

import pytest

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


def test_it_is_not_the_operator_under_a_runtime_in_tmux(whoami):
    assert whoami(TMUX="/some/socket,1,0")["code"] == "identity-hidden"


def test_it_stays_the_operator_under_a_runtime_that_cannot_be_an_agent(whoami):
    assert whoami()["role"] == "operator"
