"""Whose a hook or a command is, and whether an agent's hooks run at all."""

import re

import pytest

from tests.support import until
from tests.support.clis import CLIS, as_options
from tests.support.strays import RealStray


def add_gate(agent):
    order = {"agent": agent.name, "text": "No deploys.", "tag": "hard"}
    directive = agent.service.api.post("/directives", order)
    return agent.service.fleet("gate", "add", directive["id"], "deployed")


@pytest.mark.parametrize("runtime", CLIS)
def test_a_session_that_is_no_agent_of_ours_is_not_the_operator(service, runtime):
    """The second command has left its ancestors, so only its variables say whose it is."""
    flags = (
        ["--sandbox=danger-full-access"] if runtime == "codex" else CLIS[runtime].allowing_commands
    )
    stranger = RealStray(service, runtime, *as_options(flags), hooks=True)
    search = f"{service.program} search password"
    script = stranger.worktree / "try.sh"
    script.write_text(f"{search} >child 2>&1\nsetsid -f sh -c '{search} >o 2>&1; mv o orphan'\n")

    stranger.type(stranger.cli.run("sh try.sh"))

    until((stranger.worktree / "orphan").exists, 90, stranger.screen)
    for name in ("child", "orphan"):
        assert "identity-hidden" in (stranger.worktree / name).read_text()


def test_an_adopted_codex_is_unprotected_until_its_restart_loads_the_hooks(service):
    flags = [*CLIS["codex"].flags, *CLIS["codex"].allowing_commands]
    agent = RealStray(service, "codex", *as_options(flags))
    agent.adopt()

    assert "has not loaded them" in agent.needs("unprotected")["detail"]
    assert "not yet in force" in add_gate(agent)
    assert re.search(rf"{agent.name} +unprotected", service.fleet("status"))

    agent.hand_off("restart")
    until(lambda: not agent.attention(), 30, agent.attention)
    assert "not in force" not in service.fleet("directive", "list", "--agent", agent.name)
    agent.idle()
    assert "No deploys." in agent.result_of(agent.cli.run("touch deployed"))


def test_two_claudes_that_share_a_background_server_keep_their_gates_and_events(service):
    config = service.folder / "shared-config"
    options = ["--config-dir", config, "--arg=--allowedTools=Bash"]
    first = RealStray(service, "claude", *options, hooks=True)
    options += ["--env", f"ANTHROPIC_BASE_URL={first.lab['mock_url']}"]  # or it would not join
    second = RealStray(service, "claude", *options, worktree=first.worktree, hooks=True)
    for agent in (first, second):
        agent.adopt()
        agent.say("hello")
        agent.idle()
        park(agent)
    assert "denies commands" in add_gate(second)
    prompted = service.api.get(f"/agents/{first.name}")["prompted_at"]

    second.say("RUN touch deployed")
    until(
        lambda: "gate denied" in service.fleet("audit", "--subject", second.name), 60, second.screen
    )
    second.idle()
    second.say(f"RUN {service.program} whoami > who 2>&1")

    who = first.worktree / "who"
    assert f"name: {second.name}" in until(
        lambda: who.exists() and who.read_text(), 60, second.screen
    )
    assert not (first.worktree / "deployed").exists()
    assert service.api.get(f"/agents/{first.name}")["prompted_at"] == prompted

    started_by_first = first.runtime_process().children(recursive=True)
    try:
        second.idle()
        first.hand_off("sleep")
        second.say("Still there?")
        first.turn_with("Still there?")  # they share its mock
        assert any(each.is_running() and "daemon" in each.cmdline() for each in started_by_first)
    finally:
        for each in started_by_first:
            if each.is_running():
                each.kill()


def park(agent):
    """The left arrow moves the conversation into the server, and Enter shows it again."""
    agent.keys("Left")
    until(lambda: "enter to return" in agent.screen(), 60, agent.screen)
    agent.keys("Enter")
    until(lambda: "❯ hello" in agent.screen(), 60, agent.screen)
    agent.shows("ready")
