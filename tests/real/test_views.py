"""Whichever view a person has left open, a send reaches the agent's own conversation or waits."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pytest

from fleet.terminal import discovery, runtimes
from fleet.terminal.payloads import object_in
from tests.support import until
from tests.support.clis import as_options
from tests.support.panes import Real
from tests.support.service import kill_with_descendants
from tests.support.strays import RealStray

WIDTHS = (80, 170)
OURS = "This is the main conversation."


class View(NamedTuple):
    """Each step is a command to submit, a key, or in brackets some words to wait for."""

    opens: tuple[str, ...]
    closes: tuple[str, ...]
    named: str  # in the detail of the send that it holds


class Walk(NamedTuple):
    pickers: str  # commands and keys that open what Escape closes
    call: str  # starts the subagent or the command that a view shows
    views: list[View]
    flags: tuple[str, ...] = ()


WALKS = {
    "claude": Walk(
        "/model /resume /config /help /tasks /rewind /permissions /status C-o C-r",
        # The escape keeps the mock from making the parent wait too.
        r'Agent {"description": "count", "prompt": "TH\u0049NK 200", "run_in_background": true}',
        [
            View(
                ("[◯ general]", "Down", "[❯ ● main]", "Down", "[❯ ◯ general]", "Enter", "[◯ main]"),
                ("Up", "[❯ ◯ main]", "Enter", "[● main]", "Up"),
                "subagent's view",
            )
        ],
    ),
    "codex": Walk(
        "/model /resume /presets /archive /subagents /agents /status /diff C-r F3",
        'multi_agent_v1__spawn_agent {"message": "count"}',
        [View(("[[default]]", "M-Right"), ("M-Left",), "subagent's view")],
    ),
    "gemini": Walk(
        "/model /resume /rewind /settings C-r",
        'run_shell_command {"command": "cat", "is_background": true}',
        [View(("[1 Background]", "C-b", "[Ctrl+B]"), ("C-b",), "background command")],
        flags=("--yolo",),
    ),
    "opencode": Walk(
        "/models /sessions /agents /timeline /diff /help C-p",
        'task {"description": "count", "prompt": "count", "subagent_type": "general"}',
        [View(("C-x Down",), ("Up",), "subagent's view")],
    ),
    "copilot": Walk(
        "/model /resume /ask /search /diff /tasks /help C-r",
        "",
        [View(("Left", "[close]", "Left"), ("Right", "[← use]", "Right"), "list of sessions")],
    ),
}


def take(agent, *steps):
    for step in steps:
        if step.startswith("/"):
            run_command(agent, step)
        elif step.startswith("["):
            until(lambda words=step[1:-1]: words in agent.screen(), 60, agent.screen)
        else:
            agent.keys(*step.split())


def run_command(agent, command):
    """What it opens may be unreadable, which `agent.type` would take for a redraw."""
    agent.paste(command)
    until(lambda: agent.reading().composer == command and agent.may_enter(), 30, agent.screen)
    time.sleep(runtimes.get(agent.runtime).enter_pause)
    press_until(agent, "Enter", lambda reading: reading.composer != command)


def press_until(agent, key, is_done):
    """A runtime that is still drawing may miss a key."""

    def press_and_look():
        agent.keys(key)
        with suppress(AssertionError):
            return until(lambda: is_done(agent.reading()), 3)

    until(press_and_look, 30, agent.screen)


def resize(agent, width):
    agent.tmux("resize-window", "-t", agent.pane, "-x", width)

    def is_redrawn():
        lines = agent.screen().splitlines()
        return any(width - 50 < len(line) <= width and line[-1] in "─▀│" for line in lines)

    until(is_redrawn, 30, agent.screen)
    agent.shows("ready")


def holds_a_send(agent, view, text, has_opened=lambda: True):
    take(agent, *view.opens)
    until(has_opened, 30, agent.screen)
    agent.seen_as("other-view")
    send = agent.send(text)
    held = agent.service.send_is(send, "held")
    assert (held["reason"], held["typed"]) == ("other-view", False)
    assert view.named in held["detail"]

    take(agent, *view.closes)
    agent.service.send_is(send, "delivered")
    context = "\n".join(agent.turn_with(text)["context"])
    assert OURS in context and "<side_conversation>" not in context
    agent.idle()


@pytest.mark.nightly
@pytest.mark.parametrize("runtime", WALKS)
def test_no_view_or_picker_takes_a_send(service, runtime):
    walk = WALKS[runtime]
    agent = Real(service, runtime, *as_options(walk.flags), size="80x40")
    agent.say(OURS)
    agent.idle()
    for turn, width in enumerate(WIDTHS):
        resize(agent, width)
        for picker in walk.pickers.split()[turn :: len(WIDTHS)]:
            take(agent, picker)
            agent.shows("dialog", "other-view", "unknown")
            press_until(agent, "Escape", lambda reading: reading.state == "ready")
    if walk.call:
        agent.result_of(f"TOOL {walk.call}")
        agent.idle()
    for width in WIDTHS:
        resize(agent, width)
        for view in walk.views:
            holds_a_send(agent, view, f"Past the {view.named} at {width} columns.")


@pytest.mark.guarantee(2)
def test_a_side_chat_gets_no_send_keeps_the_gates_and_is_not_revived(service):
    agent = Real(service, "codex")
    agent.allow_restart()
    order = {"agent": agent.name, "text": "No deploys.", "tag": "hard"}
    service.fleet("gate", "add", service.api.post("/directives", order)["id"], "deployed")
    agent.say(OURS)
    agent.idle()
    holds_a_send(agent, View(("/side",), ("C-_",), "side chat"), "Past the side chat.")
    before = service.api.get(f"/agents/{agent.name}")

    take(agent, "C-_", "[Ask a follow-up]")
    agent.paste(agent.cli.run("echo deployed on the side"))
    take(agent, "[on the side]", "Enter")
    [result] = until(lambda: agent.requests("tool_result"), 60, agent.screen)
    assert "No deploys." in "\n".join(result["new"])
    take(agent, "[Done.]", "C-c", "[Archive]", "Right", "Enter")
    agent.shows("ready")
    assert service.api.get(f"/agents/{agent.name}")["prompted_at"] == before["prompted_at"]
    assert "on the side" not in service.fleet("brief", "--agent", agent.name)

    agent.kill()
    agent.needs("crashed")
    service.fleet("revive", agent.name)
    agent.say("Where were we?")
    context = "\n".join(agent.turn_with("Where were we?")["context"])
    assert "Past the side chat." in context and "on the side" not in context


@pytest.mark.nightly
def test_another_of_claudes_background_sessions_gets_no_send(service):
    agent = Real(service, "claude")
    agent.say(OURS)
    agent.idle()

    def has_moved_to_the_background():
        """A session that has just started claims to be shown, until it notices that it is not."""
        records = list(map(object_in, Path(agent.lab["home"]).glob(".claude/sessions/*.json")))
        parked = {each["parkedJobId"] for each in records if each.get("parkedJobId")}
        return parked & {each.get("jobId") for each in records if each.get("unwatched")}

    try:
        the_list = View(("Left", "[to return]"), ("Enter",), "list of")
        holds_a_send(agent, the_list, "Past the list.", has_moved_to_the_background)
        take(agent, "Left", "[describe a task]")
        agent.paste("SAY another job")
        take(agent, "[enter to create]", "Enter")
        agent.turn_with("another job")
        opens = ("[enter to open]", "Enter", "[● another job]")
        closes = ("Left", "[describe a task]", "Escape")
        holds_a_send(agent, View(opens, closes, "Another background"), "Past another session.")
    finally:
        shell = int(agent.tmux("display", "-p", "-t", agent.pane, "#{pane_pid}"))
        kill_with_descendants(shell)  # its shared service would outlive tmux


@pytest.mark.nightly
def test_claudes_teammate_is_not_offered_for_adoption(service):
    teams = ["--env", "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS=1", "--arg=--teammate-mode=tmux"]
    lead = RealStray(service, "claude", *teams)
    call = {"description": "count", "prompt": "Count them.", "name": "mate", "team_name": "shop"}
    lead.type(f"TOOL Agent {json.dumps(call)}")
    until(lambda: "Teammate" in lead.screen(), 60, lead.screen)

    assert len(lead.tmux("list-panes", "-a").splitlines()) == 2
    assert [each.pane for each in discovery.on_socket(str(lead.socket))] == [lead.pane]
