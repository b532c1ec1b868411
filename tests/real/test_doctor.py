"""Doctor on the real CLIs, whose own ways of loading hooks a stand-in cannot show."""

from pathlib import Path

import pytest

from fleet import clock
from fleet.agents.hook_evidence import started_before
from tests.support import until
from tests.support.doctor import (
    add_gate,
    carry_out,
    check_of,
    editing,
    finds,
    process_of,
    take_turn,
)
from tests.support.panes import Real


def install_after_its_start(agent):
    """Of two moments in the same second, doctor cannot tell which came first."""
    until(lambda: started_before(process_of(agent), clock.ago(0.1)))
    carry_out(agent, finds(agent, "hooks", "failed", "not installed"))


def test_claude_adopted_without_hooks_then_with_a_narrowed_tool_hook_then_turned_off(service):
    agent = Real(service, "claude", hooks=False)
    install_after_its_start(agent)
    finds(agent, "hooks", "unproven", "may not have loaded them")
    path = agent.worktree / ".claude/settings.local.json"
    with editing(path) as settings:
        settings["hooks"]["PreToolUse"][0]["matcher"] = "Write"
    restart(agent, "claude")
    take_turn(agent)
    finds(agent, "hooks", "ok")
    finds(agent, "context", "ok", "% full")

    add_gate(agent)
    agent.say("RUN true")
    assert "Remove any matcher" in finds(agent, "gates", "failed", "has never reported")["mend"]
    with editing(path) as settings:
        del settings["hooks"]["PreToolUse"][0]["matcher"]
    turns_until(agent, "RUN true", "gates")

    with editing(path) as settings:
        settings["disableAllHooks"] = True
    finds(agent, "hooks", "failed", "disableAllHooks")
    with editing(path) as settings:
        del settings["disableAllHooks"]
    turns_until(agent, "hello", "hooks")


@pytest.mark.nightly
def test_codex_runs_no_hook_until_it_is_trusted(service):
    agent = Real(service, "codex", hooks=False)
    carry_out(agent, finds(agent, "hooks", "failed", "not installed"))
    until(lambda: "start it" in finds(agent, "hooks", "failed", "not trusted")["mend"])
    quit_and_start(agent, "codex --no-daemon")
    until(lambda: "Hooks need review" in agent.screen(), 60, agent.screen)
    agent.bind()
    finds(agent, "hooks", "failed", "not trusted")
    agent.keys("3")  # go on without trusting
    agent.say("hello")
    agent.shows("ready")
    assert "type /hooks there and press t" in finds(agent, "hooks", "failed", "not trusted")["mend"]

    agent.paste("/hooks")
    agent.shows("draft")
    agent.keys("Enter")
    until(lambda: "trust all" in agent.screen(), 30, agent.screen)
    agent.keys("t")
    until(lambda: "trust all" not in agent.screen(), 30, agent.screen)
    agent.keys("Escape")
    take_turn(agent)
    finds(agent, "hooks", "ok")
    finds(agent, "context", "ok", "% full")

    service.fleet("install", "codex", HOME=agent.lab["home"])
    carry_out(agent, finds(agent, "hooks", "failed", "installed twice"))
    finds(agent, "hooks", "failed", "not trusted")  # those that are left are new to it
    with Path(agent.lab["home"], ".codex/config.toml").open("a") as config:
        config.write("\n[features]\nhooks = false\n")
    finds(agent, "hooks", "failed", "features.hooks")


@pytest.mark.nightly
def test_gemini_has_not_loaded_its_hooks_and_gives_no_share_of_its_context(service):
    unlisted_model = '{"model": {"name": "house-model"}}'
    agent = Real(service, "gemini", "--settings", unlisted_model, hooks=False)
    install_after_its_start(agent)
    carry_out(agent, finds(agent, "hooks", "unproven", "may not have loaded them"))
    assert "--action restart" in finds(agent, "hooks", "failed", "has not loaded its hooks")["mend"]
    restart(agent, "gemini")
    take_turn(agent)
    finds(agent, "hooks", "ok")

    finds(agent, "context", "ok", "a window of unknown size")
    service.fleet("autopilot", "handoff", "--agent", agent.name)
    carry_out(agent, finds(agent, "autopilot", "failed", "window is unknown"))
    finds(agent, "autopilot", "ok", "At 150k tokens")
    with editing(Path(agent.lab["home"], ".gemini/settings.json")) as settings:
        settings["hooksConfig"] = {"enabled": False}
    finds(agent, "hooks", "failed", "hooksConfig.enabled")


def quit_and_start(agent, command):
    assert process_of(agent).stop()
    agent.seen_as("exited")
    agent.keys(f"clear; {command}", "Enter")


def restart(agent, command):
    quit_and_start(agent, command)
    agent.shows("ready")
    agent.bind()


def turns_until(agent, prompt, topic):
    """Claude Code takes a moment to notice that its settings have changed."""

    def works():
        agent.say(prompt)
        agent.shows("ready")
        verdicts = {each["topic"]: each["verdict"] for each in check_of(agent)["findings"]}
        return verdicts[topic] == "ok"

    until(works, 30, agent.screen)
