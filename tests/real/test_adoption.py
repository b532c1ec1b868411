"""Adopting the real CLIs, restarting them where they are, and who their commands speak as."""

import json

import pytest

from tests.support import until
from tests.support.documents import repository
from tests.support.panes import TRUST_HOOKS
from tests.support.strays import RealStray
from tests.support.worktrees import linked_worktree

FLAGS = {
    "claude": ["--allowedTools=Bash"],
    "codex": [TRUST_HOOKS, "--sandbox=workspace-write"],
}
ONLINE_SANDBOX = ["--sandbox=workspace-write", "-c", "sandbox_workspace_write.network_access=true"]


def as_options(flags):
    return [f"--arg={flag}" for flag in flags]


def result_of(agent, prompt):
    count = len(agent.requests("tool_result"))
    agent.say(prompt)
    results = until(lambda: agent.requests("tool_result")[count:], 60, agent.screen)
    return "\n".join(results[0]["new"])


@pytest.mark.parametrize("runtime", FLAGS)
def test_a_restart_keeps_the_pane_the_flags_and_the_config_folder(service, runtime):
    worktree = linked_worktree(repository(service.folder / f"{runtime} main"), f"{runtime}-linked")
    config = service.folder / f"{runtime}-config"
    options = ["--config-dir", config, *as_options(FLAGS[runtime])]
    agent = RealStray(service, runtime, *options, worktree=worktree)
    old = agent.process()

    found = agent.adopt()
    assert (found["worktree"], found["needs_restart"]) == (str(worktree), True)
    agent.hand_off("restart")

    assert not old.is_running()
    assert agent.seen_as("ready")["pane"] == agent.pane
    assert agent.process().cmdline()[-len(FLAGS[runtime]) :] == FLAGS[runtime]
    assert str(config) in agent.process().environ().values()
    assert "Before the restart." in "\n".join(agent.turn_with("You were restarted")["context"])
    assert agent.adopt()["notes"] == []


def test_a_shell_that_keeps_its_pane_gets_a_plain_terminal_back(service):
    agent = RealStray(service, "codex")
    agent.adopt()

    agent.hand_off("sleep")

    modes = ("alternate_on", "mouse_any_flag", "cursor_flag")
    assert [agent.value_of(mode) for mode in modes] == ["0", "0", "1"]
    agent.keys("echo $((6 * 7))", "Enter")
    until(lambda: "echo $((6 * 7))\n42\n" in agent.screen(), what=agent.screen)


def whoami(agent, before=""):
    command = f"{before} {agent.service.program} whoami --json"
    return result_of(agent, f"TOOL exec_command {json.dumps({'cmd': command})}")


def test_codex_in_its_sandbox_is_itself_or_nobody_even_with_the_operators_token(service):
    options = [*as_options(ONLINE_SANDBOX), "--env", f"FLEET_TOKEN={service.token}"]
    agent = RealStray(service, "codex", *options, hooks=True)
    agent.adopt()
    itself = f'"name": "{agent.name}"'

    assert itself in whoami(agent, "env -u CODEX_THREAD_ID -u CODEX_SESSION_ID")
    assert itself in whoami(agent, "env -u TMUX -u TMUX_PANE")
    assert "identity-hidden" in whoami(agent, f"env -i FLEET_HOME={service.home}")


def test_codex_calls_an_mcp_tool_as_itself(service):
    server = f'{{command="{service.program}", args=["mcp"], startup_timeout_sec=60, required=true, '
    server += 'default_tools_approval_mode="approve"}'
    agent = RealStray(service, "codex", *as_options(["-c", f"mcp_servers.fleet={server}"]))
    agent.adopt()

    assert f"Briefing for {agent.name}" in result_of(agent, "TOOL mcp__fleet__read_briefing {}")
