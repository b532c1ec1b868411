"""Each fault is made, doctor names it, its mend is carried out, and doctor turns."""

import os
import signal
import time
from functools import partial

import pytest

from fleet import clock
from fleet.agents import hook_evidence, panes
from fleet.attention import doctor
from fleet.models import Agent
from fleet.terminal.screen import PaneState, Reading
from tests.support import rows, until
from tests.support.doctor import (
    carry_out,
    check_of,
    editing,
    finds,
    process_of,
    replace_in,
    settings_file,
    take_turn,
)
from tests.support.freezing import frozen_tmux_of
from tests.support.panes import Fake


@pytest.fixture
def working(service):
    agent = Fake(service, hooks=True)
    take_turn(agent)
    finds(agent, "hooks", "ok")
    return agent


def check_mend_works(agent, finding):
    carry_out(agent, finding)
    carry_out(agent, finds(agent, "hooks", "unproven", "since its settings changed"))
    finds(agent, "hooks", "ok")


def test_the_command_with_no_evidence_then_with_events_piling_up_then_with_all_well(parts):
    agent = Fake(parts, hooks=True)
    report = parts.fleet("doctor", code=0)
    assert f"?     agent {agent.name}: No evidence yet for its hooks." in report
    assert report.endswith("1 without evidence yet (?), 5 ok.\n")
    assert "alerts: They go nowhere" in report and "recovery: It only alerts" in report
    assert not check_of(agent)["ok"]

    parts.stop("worker", signal.SIGTERM)
    agent.type("hello")
    events = until(lambda: list((parts.home / "events").glob("*-*.*[0-9]")))
    os.utime(events[0], (0, time.time() - 60))
    report = parts.fleet("doctor", code=1)
    assert "FAIL  mailbox: 1 event has waited" in report
    assert f"FAIL  agent {agent.name}: No worker watches it." in report

    parts.start("worker")
    finds(agent, "context", "ok", "47% full")
    assert f"ok    agent {agent.name}\n      hooks      ok " in parts.fleet("doctor")
    assert check_of(agent)["ok"]


def test_hooks_that_were_uninstalled_after_they_had_fired(service, working):
    service.fleet("uninstall", "stand-in", "--project", working.worktree)
    check_mend_works(working, finds(working, "hooks", "failed", "are not installed"))


def test_one_hook_that_was_taken_out(working):
    with editing(settings_file(working)) as settings:
        del settings["hooks"]["PreToolUse"]
    check_mend_works(working, finds(working, "hooks", "failed", "lacks PreToolUse"))


def test_hooks_for_another_home(service, working, tmp_path):
    elsewhere = str(tmp_path / "another state")
    service.fleet("uninstall", "stand-in", "--project", working.worktree)
    service.fleet("install", "stand-in", "--project", working.worktree, FLEET_HOME=elsewhere)
    check_mend_works(working, finds(working, "hooks", "failed", elsewhere))


def test_settings_that_name_a_program_that_has_moved(service, working):
    replace_in(settings_file(working), service.home / "hooks/fleet", "/moved/bin/fleet")
    check_mend_works(working, finds(working, "hooks", "failed", "/moved/bin/fleet is gone"))


def test_unreadable_settings_are_one_agents_problem(service, working):
    broken = Fake(service, hooks=True)
    settings_file(broken).write_text("{")
    finds(broken, "hooks", "failed", "is not JSON")
    assert check_of(working)["verdict"] == "ok"


def test_a_hook_that_raises_is_shown_until_that_hook_works(working):
    with editing(settings_file(working)) as settings:
        [handler] = settings["hooks"]["UserPromptSubmit"][0]["hooks"]
        handler["command"] = f"echo nonsense | {handler['command']}"
    take_turn(working)  # its other hooks work, later in the same turn
    finds(working, "hooks", "failed", "UserPromptSubmit: JSONDecodeError")
    replace_in(settings_file(working), "echo nonsense | ", "")
    take_turn(working)
    finds(working, "hooks", "ok")


def mute_hooks(agent):
    """Those of the process that runs now, in a way that its settings do not give away."""
    replace_in(settings_file(agent), '"command": "/', '"command": "grep -qsx $PPID muted || /')
    (agent.worktree / "muted").write_text(str(process_of(agent).pid))


def test_a_send_that_no_hook_reported_outweighs_earlier_reports(service, working):
    working.allow_restart()
    mute_hooks(working)
    time.sleep(0.2)  # more than the two clocks may differ by
    working.say("hello again")
    carry_out(working, finds(working, "hooks", "failed", "no hook has reported since"))
    [handoff] = working.api.get("/handoffs")["items"]
    service.handoff_is(handoff, "done", seconds=60)
    finds(working, "hooks", "ok")


def test_looking_busy_just_after_its_start_is_not_taken_for_a_turn(service):
    agent = Fake(service, hooks=True)
    mute_hooks(agent)
    time.sleep(0.2)  # more than the two clocks may differ by
    agent.type("spin")
    until(lambda: service.api.get(f"/agents/{agent.name}")["prompted_at"])
    assert "just begun" not in finds(agent, "hooks", "unproven")["evidence"]


def test_a_script_that_is_gone_or_names_a_program_that_is(service, working):
    script = service.home / "hooks/fleet"
    whole = script.read_text()

    def seen_after(damage):
        """The worker mends the script too, once a minute, and may get there first."""
        damage()
        check = check_of(working)
        return check["findings"][0] if check["verdict"] == "failed" else None

    damages = {
        script: script.unlink,
        "/moved/bin/fleet": lambda: replace_in(script, service.program, "/moved/bin/fleet"),
    }
    for missing, damage in damages.items():
        finding = until(partial(seen_after, damage))
        assert f"{missing} is gone" in finding["evidence"]
        carry_out(working, finding)
        assert script.read_text() == whole
        finds(working, "hooks", "ok")


@pytest.mark.both_stacks(nightly=True)
def test_a_frozen_socket_holds_up_no_other_agents_examination(service, working):
    stuck = Fake(service)
    with frozen_tmux_of(stuck):
        assert check_of(working)["verdict"] == "ok"
        until(lambda: "is not suspended" in check_of(stuck)["mend"], 30)
        assert check_of(working)["verdict"] == "ok"
    finds(stuck, "hooks", "failed", "not installed")


def test_a_job_examines_a_few_agents_of_one_host():
    agents = [Agent(name=f"near-{number}", host="near") for number in range(12)]
    agents.insert(3, Agent(name="far-0", host="far"))
    hosts = [[agent.host for agent in batch] for batch in doctor.batches(agents)]
    assert sorted(hosts) == [["far"], ["near"] * 2, ["near"] * 10]


def test_work_on_the_screen_long_after_the_last_report_is_not_called_ok(db):
    binding = rows.bound_agent().binding
    binding.change(hooked=True)
    panes.record(binding, panes.Sight(Reading(PaneState.BUSY)))
    assert hook_evidence.worked_unheard(binding, reported=clock.ago(600))
    assert not hook_evidence.worked_unheard(binding, reported=clock.ago(1))
