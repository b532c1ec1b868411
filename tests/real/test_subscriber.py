"""Runtimes that wait at a usage limit by themselves, or show a menu there."""

import pytest

from fleet.attention import limit_notices, recovery_prompts
from fleet.terminal import runtimes
from tests.support import until
from tests.support.panes import Fake, Real

pytestmark = pytest.mark.guarantee(2)


def escapes_at(agent):
    entries = agent.service.api.every("/audit")
    ours = [each for each in entries if each["what"] == limit_notices.AUDITED_AS]
    return [each["detail"] for each in ours if each["subject"] == agent.name]


def test_its_countdown_is_cancelled_before_its_work_moves(service):
    giver = Real(service, "claude", "--subscriber")
    taker = Fake(service, hooks=True, worktree=giver.worktree)
    limit = giver.meet_limit(3000)
    assert giver.reading().limit_notice == "countdown"
    assert limit["resets_at"] and giver.seen_as("ready")

    service.fleet("transfer", giver.name, taker.name)

    until(taker.submitted, 60, giver.screen)
    assert "Automatic continue cancelled" in giver.screen()
    assert giver.reading().state == "ready"  # a second Escape would have opened a dialog
    assert len(escapes_at(giver)) == len(giver.prompts()) == 1
    assert [each["kind"] for each in giver.episodes()] == ["limit"]


@pytest.mark.nightly
def test_it_goes_on_by_itself_and_gets_no_prompt_of_ours(service):
    agent = Real(service, "claude", "--subscriber")
    service.fleet("recovery", "auto", "--agent", agent.name)
    agent.meet_limit(3)

    until(lambda: agent.episodes()[0]["resolved_at"], 170, agent.screen)

    [_, its_own] = agent.prompts()
    assert runtimes.get("claude").is_own_prompt(its_own)
    assert [(each["kind"], each["tries"]) for each in agent.episodes()] == [("limit", 0)]
    assert escapes_at(agent) == []


@pytest.mark.nightly
def test_opencodes_own_retries_are_stopped_before_its_work_moves(service):
    giver = Real(service, "opencode")
    taker = Fake(service, hooks=True, worktree=giver.worktree)
    giver.meet_limit(3000)

    service.fleet("transfer", giver.name, taker.name)

    until(taker.submitted, 60, giver.screen)
    assert giver.reading().state == "ready"
    assert "confirmation" in escapes_at(giver)[0]


def test_its_menu_is_closed_at_the_reset_and_waiting_sends_follow_our_prompt(service):
    agent = Real(service, "claude", "--subscriber", '--settings={"autoContinueAtUsageLimit":false}')
    service.fleet("recovery", "auto", "--agent", agent.name)
    agent.meet_limit(6)
    agent.send("Then the refunds.")

    agent.turn_with("Then the refunds.")

    assert agent.prompts()[1:] == [recovery_prompts.AFTER_A_LIMIT, "Then the refunds."]
    [escape] = escapes_at(agent)
    assert "menu" in escape
    assert [(each["kind"], each["tries"]) for each in agent.episodes()] == [("limit", 1)]
