import json
import subprocess

import pytest

from fleet.terminal import processes, runtimes
from tests.support import until
from tests.support.panes import Fake

pytestmark = pytest.mark.both_stacks(nightly=True)


def test_bind_checks_the_runtime_and_the_panes_owner(service):
    agent = Fake(service)
    other = Fake(service, socket=agent.socket, bind=False)
    shell = agent.tmux("new-session", "-d", "-P", "-F", "#{pane_id}", "cat")

    def refusal(pane):
        words = ("agent", "bind", other.name, "--socket", agent.socket, "--pane", pane, "--json")
        return service.fleet(*words, code=1)["code"]

    panes = [agent.pane, shell, "%99", "main:0.0"]
    assert list(map(refusal, panes)) == ["pane-taken", "wrong-runtime", "no-such-pane", "bad-pane"]
    report = service.fleet("doctor", code=1)
    assert f"FAIL  agent {agent.name}: Its hooks are not installed" in report
    identities = (service.home / "identities").iterdir()
    [identity] = [path for path in identities if agent.name in path.read_text()]
    for secret_file in (identity, service.home / "client.json"):
        assert secret_file.stat().st_mode & 0o777 == 0o600


def test_a_known_agent_binds_its_own_new_process_and_no_other_pane(service):
    agent = Fake(service, hooks=True, bind=False)
    victim = Fake(service, socket=agent.socket, bind=False)
    pid = int(victim.tmux("display", "-p", "-t", victim.pane, "#{pane_pid}"))
    process, _ = processes.below(pid, runtimes.get("stand-in"))
    claim = {
        "event": "start",
        "socket": str(agent.socket),
        "pane": victim.pane,
        "process": process.key,
    }
    agent.api.post("/events", claim)
    agent.keys("C-d")
    until(lambda: agent.screen().endswith("❯"))
    agent.keys(f"FLEET_TOKEN={agent.token} {' '.join(agent.argv)}", "Enter")
    assert agent.seen_as("ready")["pane"] == agent.pane
    assert victim.bind()["pane"] == victim.pane


def test_a_hook_without_an_identity_or_a_server_says_nothing_and_succeeds(service):
    def hook(payload, **env):
        command = [service.program, "hook", service.home, "claude", "SessionStart"]
        done = subprocess.run(
            command, input=payload, env=service.env | env, capture_output=True, text=True
        )
        return done.returncode, done.stdout, done.stderr

    payload = json.dumps({"source": "startup"})
    assert hook(payload) == hook("not json", FLEET_TOKEN="x") == (0, "", "")
    assert hook(payload, FLEET_TOKEN=service.token) == (0, "", "")
    assert hook(payload, FLEET_TOKEN="x", FLEET_URL="http://127.0.0.1:1") == (0, "", "")
