"""Planned handoffs, judged by what the mock model received."""

import pytest

from fleet.terminal import runtimes
from tests.support import until
from tests.support.clis import CLIS, as_options
from tests.support.documents import git, long_snapshot, repository
from tests.support.panes import Real
from tests.support.strays import RealStray
from tests.support.unplanned import briefed
from tests.support.worktrees import linked_worktree

RESUME = "Your briefing is in your context"
DIRECTIVE = "Never deploy on Friday."
WINDOWS = (190_000, 200_000, 400_000, 1_000_000)  # Codex keeps back a twentieth of 200,000


def hand_off(agent, action, give_snapshot):
    """Returns the lines of its snapshot, and a send that was made meanwhile."""
    agent.idle()
    handoff = agent.begin(action)
    text = long_snapshot(handoff["nonce"], 48, f"The last line says {action}.")
    late = agent.send(f"sent during the {action}") if action in ("restart", "sleep") else None
    give_snapshot(handoff, text)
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
@pytest.mark.guarantee(4)
def test_compact_and_then_clear_each_carry_50_kb_whole(service, runtime):
    agent = with_a_directive(service, runtime)
    for number, action in enumerate(["compact", "clear"], 1):
        lines, _ = hand_off(agent, action, agent.stage_and_end_turn)
        until(lambda n=number: sum(RESUME in p for p in agent.prompts()) == n, 30, agent.screen)
        assert missing_from(agent.turn_with(RESUME), lines) == []
    assert len(agent.requests("compact")) >= 1
    assert "hello" not in agent.turn_with(RESUME)["context"]
    assert agent.api.get("/rescues")["items"] == []


def begins_afresh(agent, opening, lines, late):
    """A new process has the whole snapshot, and only then the send that waited."""
    turn = agent.turn_with(opening)
    assert missing_from(turn, [*lines, "## Where you are"]) == []
    assert "hello" not in turn["context"]
    agent.service.send_is(late, "delivered")
    assert agent.turn_with(late["text"])["time"] > turn["time"]
    assert agent.prompts().count(late["text"]) == 1


@pytest.mark.shows("Adoption", "Restart and sleep")
@pytest.mark.guarantee(4, 8)
def test_an_adopted_cli_restarts_with_50_kb_and_its_pane_flags_and_config_folder(service, runtime):
    worktree = linked_worktree(repository(service.folder / f"{runtime} main"), f"{runtime}-linked")
    config = service.folder / f"{runtime}-config"
    flags = [*CLIS[runtime].flags, *CLIS[runtime].allowing_commands]
    options = ["--config-dir", config, *as_options(flags)]
    agent = RealStray(service, runtime, *options, worktree=worktree)
    old = agent.process()
    agent.type("hello")
    agent.turn_with("hello")

    found = agent.adopt()
    assert found["worktree"] == str(worktree)
    assert found["needs_restart"] == (not runtimes.get(runtime).loads_new_hooks)
    agent.take_a_token()
    agent.api.post("/directives", {"text": DIRECTIVE, "tag": "hard"})
    lines, late = hand_off(agent, "restart", agent.submit)  # no hook would tell of a turn's end

    assert not old.is_running()
    begins_afresh(agent, "You were restarted", lines, late)
    assert agent.seen_as("ready")["pane"] == agent.pane
    assert agent.process().cmdline()[-len(flags) :] == flags
    assert str(config) in agent.process().environ().values()
    assert agent.adopt()["notes"] == []
    assert git(worktree, "status", "--porcelain") == ""


@pytest.mark.shows("Restart and sleep")
def test_sleep_ends_the_process_and_a_wake_gives_a_new_one_50_kb(service, runtime):
    agent = with_a_directive(service, runtime)
    agent.allow_restart()

    lines, late = hand_off(agent, "sleep", agent.stage_and_end_turn)
    agent.seen_as("asleep")
    [woken] = service.fleet("wake", agent.name, "--json")["items"]
    service.handoff_is(woken, "done", seconds=90)

    agent.refresh_pane()
    begins_afresh(agent, "been woken", lines, late)


@pytest.mark.shows("Skills")
def test_a_skill_begins_a_handoff_and_tells_the_model_where_to_write(service, runtime):
    agent = Real(service, runtime)
    agent.say(f"{agent.cli.skill_sign}fleet-handoff clear extended")
    [handoff] = until(lambda: agent.api.get("/handoffs")["items"], 30, agent.screen)
    assert (handoff["action"], handoff["form"]) == ("clear", "extended")

    def told():
        contexts = ("\n".join(turn["context"]) for turn in agent.requests())
        return [each for each in contexts if "Hand off" in each and handoff["nonce"] in each]

    assert handoff["path"] in until(told, 60, agent.screen)[0]


@pytest.mark.shows("Context use")
def test_its_own_figure_for_context_use_is_read(service, runtime):
    agent = Real(service, runtime)
    agent.say("TOKENS 95000")
    shares = [pytest.approx(100 * 95_000 / window, abs=1) for window in WINDOWS]

    def percent():
        return service.api.get(f"/agents/{agent.name}")["context_percent"]

    until(lambda: percent() in shares, 30, lambda: str(percent()))


@pytest.mark.shows("Compact and clear")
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
