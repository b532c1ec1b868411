"""An adopted Codex: the terminal that it leaves, and who its commands speak as."""

import json

import pytest

from tests.support import until
from tests.support.clis import as_options
from tests.support.strays import RealStray

ONLINE_SANDBOX = ["--sandbox=workspace-write", "-c", "sandbox_workspace_write.network_access=true"]


def test_a_shell_that_keeps_its_pane_gets_a_plain_terminal_back(service):
    agent = RealStray(service, "codex")
    told = service.fleet("adopt", "--all", "--socket", agent.socket)
    assert "until it has loaded our hooks" in told and "after a compaction" not in told
    agent.adopt()

    agent.hand_off("sleep")

    modes = ("alternate_on", "mouse_any_flag", "cursor_flag")
    assert [agent.value_of(mode) for mode in modes] == ["0", "0", "1"]
    agent.keys("echo $((6 * 7))", "Enter")
    until(lambda: "echo $((6 * 7))\n42\n" in agent.screen(), what=agent.screen)


def whoami(agent, before=""):
    command = f"{before} {agent.service.program} whoami --json"
    return agent.result_of(f"TOOL exec_command {json.dumps({'cmd': command})}")


def test_codex_in_its_sandbox_is_itself_or_nobody_even_with_the_operators_token(service):
    options = [*as_options(ONLINE_SANDBOX), "--env", f"FLEET_TOKEN={service.token}"]
    agent = RealStray(service, "codex", *options, hooks=True)
    agent.adopt()
    itself = f'"name": "{agent.name}"'

    assert itself in whoami(agent, "env -u CODEX_THREAD_ID -u CODEX_SESSION_ID")
    assert itself in whoami(agent, "env -u TMUX -u TMUX_PANE")
    assert "identity-hidden" in whoami(agent, f"env -i FLEET_HOME={service.home}")


@pytest.mark.nightly
def test_codex_calls_an_mcp_tool_as_itself(service):
    server = f'{{command="{service.program}", args=["mcp"], startup_timeout_sec=60, required=true, '
    server += 'default_tools_approval_mode="approve"}'
    agent = RealStray(service, "codex", *as_options(["-c", f"mcp_servers.fleet={server}"]))
    agent.adopt()

    assert f"Briefing for {agent.name}" in agent.result_of("TOOL mcp__fleet__read_briefing {}")
