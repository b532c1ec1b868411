"""Sends into the real CLIs."""

import json
from pathlib import Path

import pytest

from tests.support import until
from tests.support.panes import Real

RUNTIMES = ["claude", "codex", "gemini"]
TEXTS = [
    "a;",
    "-x",
    "Enter",
    "C-c",
    "台帳を確かめて 🎉 #{pane_id} $HOME ~ '\"",
    "one paragraph\n\nand a second one",
    "\n\n".join(
        f"Paragraph {n} goes on for a good while, so that it has to wrap." for n in range(5)
    ),
    "many words " * 68 + "end",
    "long " * 900 + "end",
    "\n".join(f"line {n:05} of a very long text" for n in range(2100)),
]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_awkward_texts_arrive_once_and_unchanged_in_40_columns(service, runtime):
    agent = Real(service, runtime, size="40x30")
    for text in TEXTS:
        send = service.send_is(agent.send(text), "delivered", "held", "unconfirmed", seconds=60)
        assert send["state"] == "delivered", agent.screen()
    until(lambda: len(agent.prompts()) == len(TEXTS), 30, agent.screen)
    for text, prompt in zip(TEXTS, agent.prompts(), strict=True):
        assert text in prompt


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_nothing_is_typed_into_a_dialog_a_draft_copy_mode_or_a_shell(service, runtime):
    agent = Real(service, runtime, hooks=runtime != "gemini")
    agent.say("RUN touch approved")
    agent.shows("dialog")
    held = service.fleet("send", agent.name, "1 yes please", "--wait", "--json", code=3)
    assert (held["reason"], held["typed"]) == ("dialog", False)
    service.fleet("dialog", "answer", agent.name, "Escape", "--screen", agent.screen_token())
    service.send_is(held, "delivered")
    agent.turn_with("1 yes please")
    assert not (agent.worktree / "approved").exists()

    agent.shows("ready")
    agent.paste("half a li")
    agent.shows("draft")
    send = agent.send("after the draft")
    assert service.send_is(send, "held")["reason"] == "draft"
    assert agent.reading().composer == "half a li"
    agent.tmux("copy-mode", "-t", agent.pane)
    until(lambda: service.api.get(f"/sends/{send['id']}")["reason"] == "copy-mode")
    assert agent.tmux("display", "-p", "-t", agent.pane, "#{pane_in_mode}") == "1"
    agent.keys("-X", "cancel")
    agent.keys("C-u")
    service.send_is(send, "delivered")
    agent.turn_with("after the draft")
    assert sum("1 yes please" in prompt for prompt in agent.prompts()) == 1
    assert not any("half a li" in prompt for prompt in agent.prompts())

    agent.shows("ready")
    agent.send("/exit" if runtime == "claude" else "/quit", force=True)
    agent.seen_as("exited")
    for stuck in service.api.get("/sends", agent=agent.name, limit=1)["items"]:
        if service.send_is(stuck, "delivered", "unconfirmed")["state"] == "unconfirmed":
            service.fleet("sends", "confirm", stuck["id"])
    assert service.send_is(agent.send("touch marker"), "held")["reason"] == "exited"
    assert "marker" not in agent.screen()


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_screens_read_rightly_at_other_sizes(service, runtime):
    agent = Real(service, runtime, hooks=False)
    agent.say("SAY Do you want to proceed?\\n❯ 1. Yes\\n  2. No\\nesc to cancel · esc to interrupt")
    for width, height in [(47, 22), (173, 55)]:
        agent.tmux("resize-window", "-t", agent.pane, "-x", width, "-y", height)
        until(lambda w=width: "─" * w in agent.screen().split("\n"), 30, agent.screen)
        agent.shows("ready")
        agent.stream_until_stopped(f"SLOW {width}")
        agent.shows("busy")
        agent.keys("Escape")
        agent.type("RUN touch nothing")
        agent.shows("dialog")
        agent.keys("Escape")
        agent.shows("ready")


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


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_an_operator_clears_or_releases_text_whose_enter_was_withheld(parts, runtime):
    agent = Real(parts, runtime, hooks=False)
    for text, action in [("first try, " * 12 + "cleared", "clear"), ("second try", "release")]:
        agent.shows("ready")
        parts.stop("worker")
        parts.start("worker", program=parts.faulty_worker("copy-mode-after-paste"))
        held = parts.send_is(agent.send(text), "held")
        assert (held["reason"], held["typed"]) == ("copy-mode", True)
        agent.keys("-X", "cancel")
        agent.seen_as("draft")
        parts.fleet("sends", action, held["id"], "--screen", agent.screen_token())
    agent.turn_with("second try")
    assert agent.prompts() == ["second try"]
