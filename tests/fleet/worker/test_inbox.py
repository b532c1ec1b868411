"""The host answers its own hooks: the real script, a real worker, and parts that go down."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from fleet.hooks import host_files, mailbox, script
from fleet.terminal.lineage import key_of
from tests.support import ROOT, until
from tests.support.documents import snapshot
from tests.support.freezing import frozen
from tests.support.hooks import command_of, fire, run_inside, run_tool
from tests.support.panes import Fake


def gated(service):
    agent = Fake(service, hooks=True)
    order = {"agent": agent.name, "text": "No pushes.", "tag": "hard"}
    directive = service.api.post("/directives", order)
    agent.gate = service.api.post(f"/directives/{directive['id']}/gates", {"pattern": "git push"})
    until(lambda: "git push" in (service.home / f"gates/{agent.name}.json").read_text())
    return agent


def waiting_events(service):
    return [path for path in (service.home / "events").glob("*-*.*-*") if path.suffix[1].isdigit()]


def causes(service, agent):
    """Of the agent's sessions, oldest first."""
    code = (
        "from fleet.models import Session;"
        f"print(*Session.objects.filter(agent__name='{agent.name}').order_by('pk')"
        ".values_list('cause', flat=True))"
    )
    command = [sys.executable, ROOT / "manage.py", "shell", "-v", "0", "-c", code]
    return subprocess.check_output(command, env=service.env, text=True).split()


@pytest.mark.both_stacks(nightly=True)
def test_without_the_web_server_hooks_behave_as_with_it(parts):
    agent = gated(parts)
    agent.api.post("/snapshots", snapshot(big_picture="From before the outage.").encode())
    parts.api.post(f"/gates/{agent.gate['id']}/unlock")
    handoff = agent.begin("clear")
    parts.stop("serve")

    assert run_tool(agent, "git push") == ""
    assert "No pushes." in run_tool(agent, "git push")
    staged = agent.worktree / f".fleet/restart/{agent.name}.directives.md"
    staged.write_text("- [hard] Staged during the outage.")
    (agent.worktree / f".fleet/restart/{agent.name}.md").write_text(snapshot(handoff["nonce"]))
    fire(agent, "Stop", background_tasks=[{"type": "subagent", "description": "review"}])
    until(lambda: not staged.exists())

    parts.start("serve")
    assert parts.handoff_is(handoff, "held")["reason"] == "running-work"
    assert agent.submitted() == []
    parts.api.post(f"/handoffs/{handoff['id']}/cancel")

    with frozen(parts, "serve"):
        briefing = fire(agent, "SessionStart", source="compact")
    for words in ("with no handoff", "[hard] No pushes.", "[hard] Staged during the outage."):
        assert words in briefing


@pytest.mark.both_stacks(nightly=True)
def test_without_a_worker_gates_hold_and_events_arrive_later_in_order_and_once(parts):
    agent = gated(parts)
    agent.api.post("/snapshots", snapshot(big_picture="Owed to the agent.").encode())
    parts.api.post(f"/gates/{agent.gate['id']}/unlock")
    parts.stop("worker")

    assert "No pushes." in run_tool(agent, "git push")
    assert "fleet brief" in fire(agent, "SessionStart", source="compact")
    fire(agent, "UserPromptSubmit", prompt="go on")
    fire(agent, "PostCompact", trigger="auto")  # the same compaction, told of late
    fire(agent, "SessionStart", source="clear")
    left = {path: path.read_bytes() for path in waiting_events(parts)}
    assert len(left) == 5

    parts.start("worker")
    until(lambda: not waiting_events(parts))
    # As if the worker had died between storing the last event and removing its file
    last = next(path for path, content in left.items() if b"clear" in content)
    agent_before = parts.api.get(f"/agents/{agent.name}")
    last.write_bytes(left[last])
    until(lambda: not waiting_events(parts))
    assert parts.api.get(f"/agents/{agent.name}") == agent_before
    assert causes(parts, agent) == ["start", "unplanned", "cleared"]

    until(
        lambda: (
            (parts.home / "events/listener")
            .read_text()
            .startswith(f"{parts.processes['worker'].pid}-")
        )
    )
    assert "Owed to the agent." in fire(agent, "UserPromptSubmit", prompt="what now?")
    assert fire(agent, "UserPromptSubmit", prompt="and now?") == ""
    assert run_tool(agent, "git push") == ""  # the denial did not spend the unlock


@pytest.mark.both_stacks(nightly=True)
def test_a_frozen_worker_keeps_no_hook_waiting_and_loses_no_event(parts):
    agent = gated(parts)
    with frozen(parts, "worker"):
        assert "No pushes." in run_tool(agent, "git push")
        fire(agent, "UserPromptSubmit", prompt="while it was frozen")
    until(lambda: parts.api.get(f"/agents/{agent.name}")["prompted_at"])


@pytest.mark.both_stacks(nightly=True)
def test_a_payload_that_cannot_be_read_holds_up_no_other_event(service):
    agent = gated(service)
    for payload in ("not json", "", '{"cut": '):
        assert run_inside(agent, command_of(agent, "PreToolUse"), payload) == ""
    assert "No pushes." in run_tool(agent, f"echo '{'x' * 100_000}' \\\n && git push 台帳 %s\\n")
    assert "The PreToolUse hook of" in service.log()


def test_a_hook_that_starts_python_as_on_macos_is_answered_by_the_host_too(parts):
    agent = gated(parts)
    parts.api.post(f"/gates/{agent.gate['id']}/unlock")
    parts.stop("serve")
    (parts.home / "hooks/fleet").chmod(0o600)  # as in a folder that lets no program run
    command = shlex.join([parts.program, "hook", str(parts.home), "stand-in", "PreToolUse"])
    payload = json.dumps({"tool_name": "Bash", "tool_input": {"command": "git push"}})
    assert run_inside(agent, command, payload) == ""
    assert "No pushes." in run_inside(agent, command, payload)


@pytest.mark.parametrize("name", ["bash", "mksh", "pwsh"])
def test_the_shell_that_runs_a_hook_is_not_taken_for_its_runtime(name, tmp_path, monkeypatch):
    monkeypatch.setenv("FLEET_HOME", str(tmp_path))
    runtime = key_of(os.getpid())
    host_files.write_identity(runtime)
    shell = shutil.copy("/bin/sh", tmp_path / name)
    hook = shlex.join([script.program(), "hook", str(tmp_path), "codex", "Stop"])

    subprocess.run([shell, "-c", f"{hook}; exit"], input=b"{}", check=True)

    assert [letter.speaker for letter in mailbox.letters_for(runtime)] == [runtime]


def test_a_runtime_that_the_agent_started_is_gated_but_is_not_the_agent(service):
    agent = gated(service)
    inner = service.folder / f"{agent.name}-inner/fleet-stand-in.py"
    inner.parent.mkdir()
    inner.write_text("import subprocess, sys; subprocess.run(sys.argv[1], shell=True)")

    def nested(hook, **payload):
        command = shlex.join([agent.argv[0], str(inner), command_of(agent, hook)])
        return run_inside(agent, f"{command}; true", json.dumps(payload))

    assert nested("UserPromptSubmit", prompt="/fleet-handoff clear") == ""
    assert "No pushes." in nested(
        "PreToolUse", tool_name="Bash", tool_input={"command": "git push"}
    )
    assert service.api.get(f"/agents/{agent.name}")["prompted_at"] is None
    assert agent.api.get("/handoffs")["items"] == []


@pytest.mark.both_stacks(nightly=True)
def test_a_skill_invoked_while_no_worker_ran_becomes_a_request(parts):
    agent = Fake(parts, hooks=True)
    parts.stop("worker")
    assert fire(agent, "UserPromptSubmit", prompt="/fleet-handoff clear") == ""
    fire(agent, "Stop")
    parts.start("worker")
    [handoff] = until(lambda: agent.api.get("/handoffs")["items"])
    assert parts.handoff_is(handoff, "done")["action"] == "clear"


def test_the_resume_prompt_claims_no_briefing_that_no_hook_carried(service):
    hooked, bare = Fake(service, hooks=True), Fake(service, "pace=0.2")
    for agent in (hooked, bare):
        service.handoff_is(agent.request(), "done")
    assert "is in your context" in hooked.submitted()[-1]
    assert f"is in {bare.worktree}/.fleet/briefings/{bare.name}.md. Read it" in bare.submitted()[-1]
