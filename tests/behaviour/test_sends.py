"""A text arrives once and unchanged, or is held."""

import re

import pytest

from fleet.terminal import runtimes
from tests.support import until
from tests.support.panes import Real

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
]
LONG_TEXT = "\n".join(f"line {n:05} of a very long text" for n in range(2100))


@pytest.mark.shows("Safe sends")
@pytest.mark.guarantee(3)
def test_awkward_texts_arrive_once_and_unchanged_in_40_columns(service, runtime):
    agent = Real(service, runtime, size="40x30")
    longest = runtimes.get(runtime).longest_text
    if longest:
        refusal = service.refusal("/sends", {"agent": agent.name, "text": LONG_TEXT})
        assert f"{longest:,} bytes" in refusal.detail
    texts = [*TEXTS, LONG_TEXT[:longest].rstrip()]
    for text in texts:
        send = service.send_is(agent.send(text), "delivered", "held", "unconfirmed", seconds=60)
        assert send["state"] == "delivered", agent.screen()
    until(lambda: len(agent.prompts()) == len(texts), 30, agent.screen)
    for text, prompt in zip(texts, agent.prompts(), strict=True):
        assert text in prompt


@pytest.mark.shows("Safe sends")
@pytest.mark.guarantee(2)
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
    agent.send(agent.cli.quit, force=True)
    agent.seen_as("exited")
    for stuck in service.api.get("/sends", agent=agent.name, limit=1)["items"]:
        if service.send_is(stuck, "delivered", "unconfirmed")["state"] == "unconfirmed":
            service.fleet("sends", "confirm", stuck["id"])
    assert service.send_is(agent.send("touch marker"), "held")["reason"] == "exited"
    assert "marker" not in agent.screen()


def is_drawn_for(width, screen):
    """By its widest rule, beside which there may be a sidebar."""
    ends = [rule.end() for line in screen.split("\n") for rule in re.finditer("[─▀]{20,}", line)]
    return 0.7 * width < max(ends, default=0) <= width


@pytest.mark.shows("Safe sends")
def test_screens_read_rightly_at_other_sizes(service, runtime):
    agent = Real(service, runtime, hooks=False)
    agent.say("SAY Do you want to proceed?\\n❯ 1. Yes\\n  2. No\\nesc to cancel · esc to interrupt")
    for width, height in [(47, 22), (173, 55)]:
        agent.tmux("resize-window", "-t", agent.pane, "-x", width, "-y", height)
        until(lambda w=width: is_drawn_for(w, agent.screen()), 30, agent.screen)
        agent.shows("ready")
        agent.stream_until_stopped(f"SLOW {width}")
        agent.shows("busy")
        agent.interrupt()
        agent.type("RUN touch nothing")
        agent.shows("dialog")
        agent.keys("Escape")
        agent.shows("ready")


@pytest.mark.shows("Safe sends")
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
