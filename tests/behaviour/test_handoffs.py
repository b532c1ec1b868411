"""Planned handoffs, judged by what the mock model received."""

import re

import pytest

from fleet.terminal import runtimes
from tests.support import until
from tests.support.documents import long_snapshot, snapshot
from tests.support.panes import Real
from tests.support.unplanned import briefed

RESUME = "Your briefing is in your context"
DIRECTIVE = "Never deploy on Friday."
WINDOWS = (190_000, 200_000, 400_000, 1_000_000)  # Codex keeps back a twentieth of 200,000


def hand_off(agent, action):
    """Returns the lines of its snapshot, and a send that was made meanwhile."""
    agent.idle()
    handoff = agent.begin(action)
    text = long_snapshot(handoff["nonce"], 48, f"The last line says {action}.")
    late = agent.send(f"sent during the {action}") if action in ("restart", "sleep") else None
    agent.stage_and_end_turn(handoff, text)
    agent.service.handoff_is(handoff, "done", seconds=90)
    return text.splitlines(), late


def missing_from(turn, lines):
    context = briefed(turn).replace("&lt;", "<").replace("&gt;", ">")
    return [line for line in [*lines, f"[hard] {DIRECTIVE}"] if line not in context]


def with_a_directive(service, runtime):
    agent = Real(service, runtime)
    agent.api.post("/directives", {"text": DIRECTIVE, "tag": "hard"})
    agent.say("hello")
    return agent


@pytest.mark.shows("Compact and clear")
@pytest.mark.usually_on("claude", "codex", "opencode", "copilot")
def test_compact_and_then_clear_each_carry_50_kb_whole(service, runtime):
    agent = with_a_directive(service, runtime)
    for number, action in enumerate(["compact", "clear"], 1):
        lines, _ = hand_off(agent, action)
        until(lambda n=number: sum(RESUME in p for p in agent.prompts()) == n, 30, agent.screen)
        assert missing_from(agent.turn_with(RESUME), lines) == []
    assert len(agent.requests("compact")) >= 1
    assert "hello" not in agent.turn_with(RESUME)["context"]
    assert agent.api.get("/rescues")["items"] == []


@pytest.mark.shows("Restart and sleep")
@pytest.mark.usually_on("claude", "codex")
def test_restart_and_sleep_end_the_process_and_give_a_new_one_50_kb(service, runtime):
    agent = with_a_directive(service, runtime)
    agent.allow_restart()
    for action in ("restart", "sleep"):
        lines, late = hand_off(agent, action)
        if action == "sleep":
            agent.seen_as("asleep")
            [woken] = service.fleet("wake", agent.name, "--json")["items"]
            service.handoff_is(woken, "done", seconds=90)
        agent.refresh_pane()
        turn = agent.turn_with("You were restarted" if action == "restart" else "been woken")
        assert missing_from(turn, [*lines, "## Where you are"]) == []
        assert "hello" not in turn["context"]
        service.send_is(late, "delivered")
        assert agent.turn_with(late["text"])["time"] > turn["time"]
        assert agent.prompts().count(late["text"]) == 1


@pytest.mark.shows("Skills")
@pytest.mark.usually_on("codex", "gemini")
def test_a_skill_begins_a_handoff_and_tells_the_model_where_to_write(service, runtime):
    agent = Real(service, runtime)
    agent.say(f"{agent.cli.skill_sign}fleet-compact")
    [handoff] = until(lambda: agent.api.get("/handoffs")["items"], 30, agent.screen)

    def told():
        contexts = ("\n".join(turn["context"]) for turn in agent.requests())
        return [each for each in contexts if "Hand off" in each and handoff["nonce"] in each]

    assert handoff["path"] in until(told, 60, agent.screen)[0]


@pytest.mark.shows("Context use")
@pytest.mark.usually_on("claude")
def test_its_own_figure_for_context_use_is_read(service, runtime):
    agent = Real(service, runtime)
    agent.say("TOKENS 95000")
    shares = [pytest.approx(100 * 95_000 / window, abs=1) for window in WINDOWS]

    def percent():
        return service.api.get(f"/agents/{agent.name}")["context_percent"]

    until(lambda: percent() in shares, 30, lambda: str(percent()))


@pytest.mark.shows("Compact and clear")
@pytest.mark.usually_on("claude")
def test_a_failed_compaction_is_held_and_can_be_retried(service, runtime):
    agent = Real(service, runtime)
    agent.say("hello")
    agent.idle()
    agent.control(compact_status=400)
    agent.stage_and_end_turn(handoff := agent.begin())
    assert service.handoff_is(handoff, "held")["reason"] == "action-failed"
    assert not any(RESUME in prompt for prompt in agent.prompts())
    agent.control(compact_status=200)
    service.fleet("handoff", "retry", handoff["id"])
    service.handoff_is(handoff, "done")


@pytest.mark.shows("Rescue")
@pytest.mark.usually_on("codex", "copilot")
def test_a_compaction_without_a_snapshot_is_unplanned_and_still_briefed(service, runtime):
    agent = Real(service, runtime)
    agent.api.post("/snapshots", snapshot(big_picture="From an hour of work.").encode())
    agent.say("hello")
    agent.idle()
    first = agent.api.get("/whoami")["session"]
    agent.type(runtimes.get(runtime).commands["compact"])
    until(lambda: agent.requests("compact"), 60, agent.screen)
    agent.say("go on")
    assert re.search(
        r"with no handoff.*Big picture, \d+ s ago\s+From an hour",
        briefed(agent.turn_with("go on")),
        re.S,
    )
    assert agent.api.get("/whoami")["session"] != first
    assert len(agent.api.get("/rescues")["items"]) == 1
