"""Revivals that cannot succeed, and processes that must not be doubled. A stand-in shows these."""

import shutil
import signal

import pytest

from tests.support import until
from tests.support.panes import Fake
from tests.support.service import Service

SORRY = "The licence server is unreachable."


def given_up(agent):
    def stopped():
        episode = [each for each in agent.episodes() if each["kind"] == "crashed"][-1]
        return episode if episode["outlook"].startswith("Recovery has stopped") else None

    agent.needs("crashed")
    return until(stopped, 90, agent.episodes)


def under_auto(service):
    agent = Fake(service, hooks=True)
    agent.allow_restart()
    service.fleet("recovery", "auto", "--agent", agent.name)
    return agent


@pytest.mark.nightly
def test_recovery_stops_with_the_last_screen_when_every_start_crashes():
    with Service(FLEET_REVIVALS_AN_HOUR=2) as service:
        agent = under_auto(service)
        starts = service.folder / "starts"
        crashes = ["sh", "-c", f'echo >> "$0"; echo {SORRY}; exit 3', str(starts)]
        service.api.post(f"/agents/{agent.name}/command", {"argv": crashes})

        agent.kill()

        episode = given_up(agent)
        assert SORRY in episode["capture"]
        assert (episode["tries"], starts.read_text()) == (2, "\n\n")
        [alert] = until(lambda: service.api.get("/alerts")["items"])
        assert f"fleet revive {agent.name}" in alert["message"]

        agent.allow_restart()
        assert f"{agent.name} is back" in service.fleet("revive", "--all")
        assert agent.attention() is None


def test_recovery_stops_at_once_when_the_worktree_is_gone(service):
    agent = under_auto(service)
    shutil.rmtree(agent.worktree)

    agent.kill()

    assert str(agent.worktree) in given_up(agent)["detail"]
    assert "worktree-gone" in service.fleet("revive", agent.name, code=1)


def test_an_agent_that_crashed_while_idle_is_revived_and_not_prompted(service):
    agent = under_auto(service)

    agent.kill()

    until(lambda: agent.episodes() and agent.episodes()[-1]["resolved_at"], 60, agent.episodes)
    agent.say("Are you there?")
    assert agent.submitted() == ["Are you there?"]


def test_no_second_copy_starts_beside_a_suspended_process(service):
    agent = under_auto(service)

    agent.kill(signal.SIGSTOP)

    assert "suspended" in agent.needs("blind")["detail"]
    assert "already-running" in service.fleet("revive", agent.name, code=1)
    agent.keys("fg", "Enter")
    until(lambda: not agent.attention(), 30, agent.episodes)
    assert [episode["kind"] for episode in agent.episodes()] == ["blind"]


def test_one_that_starts_at_a_dialog_is_not_called_back_until_it_shows_its_composer(service):
    agent = Fake(service, hooks=True)
    service.fleet("recovery", "alert", "--agent", agent.name)
    service.api.post(f"/agents/{agent.name}/command", {"argv": [*agent.argv, "asks-at-start"]})
    agent.kill()
    agent.needs("crashed")

    assert service.fleet("revive", agent.name, "--json", code=1)["code"] == "no-composer"
    assert "waits at a dialog" in agent.needs("crashed")["detail"]
    assert agent.events("answer") == []

    agent.keys("Enter")
    assert "revived it" in until(lambda: agent.episodes()[0]["resolution"], 30, agent.episodes)


def test_a_teammate_that_its_lead_ends_has_not_crashed(service):
    agent = under_auto(service)
    argv = [*agent.argv, "--parent-session-id=its-lead"]
    service.api.post(f"/agents/{agent.name}/command", {"argv": argv})

    agent.kill()

    agent.seen_as("exited")
    assert agent.name not in service.fleet("revive", "--all")
    assert agent.episodes() == []
