"""What doctor says of context, gates and autopilot, and that its mends work."""

import subprocess
import sys

import pytest

from tests.support import ROOT, until
from tests.support.doctor import (
    add_gate,
    carry_out,
    editing,
    finds,
    replace_in,
    settings_file,
    take_turn,
)
from tests.support.panes import Fake


@pytest.fixture
def working(service):
    agent = Fake(service, hooks=True)
    take_turn(agent)
    return agent


def set_autopilot(agent, **settings):
    agent.service.api.post("/autopilot", {"agent": agent.name, **settings})


def test_a_status_line_that_replaced_ours_stops_autopilot(working):
    with editing(settings_file(working)) as settings:
        settings["statusLine"]["command"] = 'echo "it\'s mine"'
    finding = finds(working, "context", "failed", "does not report to us")
    finds(working, "autopilot", "failed", "Depends on its context")
    carry_out(working, finding)
    take_turn(working)
    finds(working, "context", "ok", "59% full")
    finds(working, "autopilot", "ok", "advises")


def test_a_status_line_that_looks_right_and_stays_silent(working):
    with editing(settings_file(working)) as settings:
        settings["statusLine"]["command"] = f"false && {settings['statusLine']['command']}"
    take_turn(working)
    finds(working, "context", "failed", "did not report in its last turn")
    replace_in(settings_file(working), "false && ", "")
    carry_out(working, finds(working, "context", "unproven", "since its settings changed"))
    finds(working, "context", "ok")


def test_a_gates_file_that_is_missing_or_differs_is_written_again(service, working):
    finds(working, "gates", "off")
    add_gate(working)
    finds(working, "gates", "unproven", "called no tool yet")
    path = service.home / f"gates/{working.name}.json"
    damages = [
        (path.unlink, "is missing"),
        (lambda: replace_in(path, "--force", "--other"), "differs"),
        (lambda: path.write_text("[{"), "differs"),
    ]
    for damage, words in damages:
        damage()
        carry_out(working, finds(working, "gates", "failed", words))
        finds(working, "gates", "unproven", "called no tool yet")


def test_autopilot_that_is_off_is_no_failure(working):
    set_autopilot(working, mode="off")
    carry_out(working, finds(working, "autopilot", "off"))
    finds(working, "autopilot", "ok", "At 80% it starts a compact handoff")


def forget_launch_command(agent):
    """Binding learns one, which the released version did not."""
    code = f"Agent.objects.filter(name={agent.name!r}).update(launch_commands={{}})"
    command = [sys.executable, ROOT / "manage.py", "shell", "-c", code]
    subprocess.run(command, env=agent.service.env, check=True)


def test_autopilot_without_a_launch_command_and_then_paused(working):
    forget_launch_command(working)
    set_autopilot(working, mode="handoff", action="restart", threshold=50)
    finding = finds(working, "autopilot", "failed", "needs a launch command")
    take_turn(working)
    until(lambda: working.service.api.get("/autopilot", agent=working.name)["paused"])
    set_command = {"argv": ["no-such-program"]}
    working.service.api.post(f"/agents/{working.name}/command", set_command)
    finds(working, "autopilot", "failed", "not on its PATH")

    carry_out(working, finding)
    carry_out(working, finds(working, "autopilot", "failed", "is paused"))
    finds(working, "autopilot", "ok", "starts a restart handoff")


def test_autopilot_whose_one_attempt_was_cancelled(service):
    agent = Fake(service, "writes-nothing", hooks=True)
    set_autopilot(agent, mode="handoff", threshold=40)
    take_turn(agent)
    [handoff] = until(lambda: agent.api.get("/handoffs")["items"])
    service.api.post(f"/handoffs/{handoff['id']}/cancel")
    carry_out(agent, finds(agent, "autopilot", "failed", "one attempt"))
    finds(agent, "autopilot", "ok")
