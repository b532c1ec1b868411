"""Each real CLI is stopped in each way that it can be, and is noticed and brought back."""

import shutil
from pathlib import Path

import pytest

from fleet.attention import recovery_prompts
from tests.support import until
from tests.support.panes import Real
from tests.support.service import Service

TASK = "Port the basket to «prix_ttc»."


@pytest.fixture(scope="module")
def impatient():
    with Service(FLEET_RETRY_SECONDS=1) as service:
        yield service


@pytest.fixture
def night(impatient):
    yield impatient
    for socket in list(impatient.sockets):
        impatient.end_tmux(socket)
    impatient.retire_everyone()
    assert "Traceback" not in impatient.log()


def kinds_of(agent):
    return [episode["kind"] for episode in agent.episodes()]


def is_settled(agent, *kinds):
    """Wait until it has had just these episodes, and all are over."""

    def settled():
        episodes = agent.episodes()
        return len(episodes) >= len(kinds) and all(each["resolved_at"] for each in episodes)

    until(settled, 90, lambda: f"{agent.episodes()}\n{agent.screen()}")
    assert kinds_of(agent) == list(kinds), agent.episodes()
    return agent.episodes()[-1]


def said_in(request):
    return "\n".join(request["context"])


@pytest.mark.shows("Errors and crashes")
@pytest.mark.guarantee(7)
def test_it_goes_on_after_an_error_and_a_crash_but_stays_quit(night, runtime):
    agent = Real(night, runtime)
    agent.allow_restart()
    night.fleet("recovery", "auto", "--agent", agent.name)
    pane = agent.pane

    agent.type(f"{TASK} ERROR 400")
    assert TASK in said_in(agent.turn_with(recovery_prompts.AFTER_AN_ERROR))
    assert is_settled(agent, "error")["tries"] == 1

    agent.stream_until_stopped("Now the checkout. SLOW 300")
    agent.kill()
    resumed = agent.turn_with(recovery_prompts.RESUMED)
    assert TASK in said_in(resumed) and "Now the checkout." in said_in(resumed)
    crash = is_settled(agent, "error", "crashed")
    assert crash["resolution"] == "Recovery revived it in its own conversation."
    agent.refresh_pane()
    assert agent.pane == pane

    agent.idle()
    agent.quit()
    agent.seen_as("exited")
    assert night.fleet("revive", "--all") == "No agent has crashed or is gone.\n"
    assert kinds_of(agent) == ["error", "crashed"]

    shutil.rmtree(Path(agent.lab["home"], agent.cli.conversations))
    assert "in a new conversation, with its briefing" in night.fleet("revive", agent.name)
    agent.say("Where were we?")
    assert TASK in said_in(agent.turn_with("Where were we?"))
    ours = [prompt for prompt in agent.prompts() if prompt.startswith("[fleet]")]
    assert ours == [recovery_prompts.AFTER_AN_ERROR, recovery_prompts.RESUMED]


@pytest.mark.shows("Usage limits")
@pytest.mark.guarantee(7)
def test_a_limit_is_one_episode_until_a_try_gets_through(night, runtime):
    agent = Real(night, runtime)
    agent.type(limited := f"{TASK} LIMIT 300")
    limit = agent.needs("limit")
    assert agent.attention()["kind"] == "limit"
    outlook = "keeps trying by itself" if runtime == "opencode" else "fleet recovery auto"
    until(lambda: outlook in agent.needs("limit")["outlook"], 30, agent.screen)
    assert (limit["resets_at"] is not None) == (runtime == "codex")
    assert set(agent.prompts()) == {limited}  # OpenCode repeats it by itself
    assert night.api.get("/sends", agent=agent.name)["items"] == []

    night.fleet("recovery", "auto", "--agent", agent.name)
    if runtime == "codex":  # it names the reset, which is too long to wait for here
        assert until(lambda: agent.needs("limit")["next_try_at"]) == limit["resets_at"]
        agent.control(limits_hold=False)
        agent.type("Are you back?")
    else:
        until(lambda: len(agent.prompts()) > 1, 60, agent.screen)
        agent.control(limits_hold=False)
    assert is_settled(agent, "limit")["resolution"] == "It is working again."

    agent.idle()
    agent.type("SAY You've hit your usage limit. Try again at 6:55 AM. API Error: 429")
    agent.turn_with("SAY")
    agent.idle()
    agent.type("RUN touch approved")
    dialog = agent.needs("dialog")
    assert kinds_of(agent) == ["limit", "dialog"]
    agent.keys("Escape")
    assert is_settled(agent, "limit", "dialog")["id"] == dialog["id"]
    assert not (agent.worktree / "approved").exists()
