"""What is particular to one real CLI when we send to it."""

import json
from pathlib import Path

import pytest

from tests.support import rival, until
from tests.support.panes import Real


def test_a_dim_suggestion_is_no_draft_in_the_light_theme(service):
    options = [
        "--env",
        "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION=1",
        "--settings",
        '{"theme": "light"}',
    ]
    agent = Real(service, "claude", *options, hooks=False)
    agent.control(suggestion="run the tests")
    agent.say("hello")
    agent.say("SLOW 2")
    until(lambda: "run the tests" in agent.screen(), 30, agent.screen)
    agent.say("our own words")
    assert agent.turn_with("our own words")["prompt"].strip() == "our own words"


@pytest.mark.guarantee(2)
def test_enter_waits_until_geminis_menu_offers_our_command(service):
    agent = Real(service, "gemini", hooks=False, size="40x30")
    agent.say("hello")
    agent.turn_with("hello")
    agent.say("/compress", force=True)
    until(lambda: agent.requests("compact"), 30, agent.screen)
    held = service.send_is(agent.send("/cle", force=True), "held")  # its menu offers /clear
    assert held["typed"]
    assert "menu" in held["detail"]
    seen = ["--screen", agent.screen_token()]
    assert "menu" in service.fleet("sends", "release", held["id"], *seen, code=1)


def test_the_trust_dialog_gets_no_key(service):
    agent = Real(service, "claude", "--untrusted")
    assert service.send_is(agent.send("hello"), "held")["reason"] == "dialog"
    assert "trust" in agent.screen()


def test_codex_with_its_shared_server_is_refused_with_the_mend(service):
    agent = Real(service, "codex", bind=False)
    # The launcher of the real CLI, stopped before it could start a server that outlives tmux
    settings = agent.launch_settings()
    env = [f"{name}={value}" for name, value in settings["env"].items()]
    launcher = Path(agent.lab["state"], "bin/codex")
    wait = "--import=data:text/javascript,await new Promise(r=>setTimeout(r,6e4))"
    command = ["env", "-i", *env, "node", wait, launcher]
    other = agent.tmux("new-session", "-d", "-P", "-F", "#{pane_id}", *command)
    until(lambda: agent.tmux("display", "-p", "-t", other, "#{pane_current_command}") == "node")
    refusal = service.refusal(
        f"/agents/{agent.name}/bind", {"socket": str(agent.socket), "pane": other}
    )
    assert refusal.code == "flag-missing"
    assert "--no-daemon" in refusal.detail


def test_two_adopted_agents_keep_their_own_identities_and_never_the_operators(service):
    options = ["--arg=--allowedTools=Bash", "--env", f"FLEET_TOKEN={service.token}"]
    first = Real(service, "claude", *options)
    second = Real(service, "claude", *options, socket=first.socket, worktree=first.worktree)
    for agent in (first, second):
        fleet = f"cd /; {service.program}"
        agent.say(
            f"RUN {fleet} whoami --json > '{agent.worktree}/{agent.name}'; {fleet} token list"
        )
        [result] = until(lambda a=agent: a.requests("tool_result"), 30, agent.screen)
        assert "(forbidden)" in "\n".join(result["new"])
        me = json.loads((agent.worktree / agent.name).read_text())
        assert (me["name"], me["role"]) == (agent.name, "agent")


@pytest.mark.guarantee(2)
def test_a_dialog_that_opens_between_the_paste_and_enter_gets_no_key(parts):
    agent = Real(parts, "codex", hooks=False)
    for moment in rival.MOMENTS:
        rival.restart_worker_to_stall(parts, moment)
        send = rival.send_into_dialog(agent, f"sent {moment}", "touch approved")
        assert (send["state"], send["reason"], send["typed"]) == ("held", "dialog", True)
        assert agent.reading().state == "dialog"

        parts.fleet("sends", "cancel", send["id"])
        agent.keys("Escape")
        agent.shows("draft")
        agent.keys("C-e", "C-u")
        agent.shows("ready")
    assert not (agent.worktree / "approved").exists()
