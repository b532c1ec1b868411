from datetime import timedelta

import pytest

from fleet import agents, clock
from handoffs import snapshots
from handoffs.briefing import composing
from tests.support.documents import snapshot

pytestmark = pytest.mark.both_stacks


def import_dated(operator, hours, words="Imported words."):
    saved_at = clock.now() + timedelta(hours=hours)
    text = snapshot(big_picture=words, s5="- An imported question?")
    operator.call("/imports?agent=agent-1", f"---\nsaved_at: {saved_at.isoformat()}\n---\n{text}")


def hand_off(agent, action="compact"):
    handoff = agent.call("/handoffs", {"action": action})
    text = snapshot(handoff["nonce"], big_picture="Own words.", s5="- An own question?")
    agent.call(f"/handoffs/{handoff['id']}/snapshot", text)


def assert_own_snapshot_leads(agent, operator):
    briefing = agent.read("/briefing")["text"]
    assert "Own words." in briefing
    assert "Imported words." not in briefing
    assert agents.find("agent-1").headline == "Own words."
    assert operator.read("/questions")["items"][-1]["text"] == "An own question?"


def test_an_import_dated_ahead_does_not_displace_a_later_handoff(agent, operator):
    import_dated(operator, hours=9)
    hand_off(agent)
    assert_own_snapshot_leads(agent, operator)


def test_an_import_dated_ahead_does_not_displace_an_earlier_handoff(agent, operator):
    hand_off(agent)
    import_dated(operator, hours=9)
    assert_own_snapshot_leads(agent, operator)


def test_a_woken_agent_gets_the_snapshot_of_its_sleep(agent, operator):
    hand_off(agent, "sleep")
    import_dated(operator, hours=9)
    operator.call("/wake", {"agents": ["agent-1"]})
    assert "have been woken" in agent.read("/briefing")["text"]
    assert_own_snapshot_leads(agent, operator)


def test_an_unplanned_compaction_after_that_date_still_gets_the_own_snapshot(
    agent, operator, monkeypatch
):
    import_dated(operator, hours=9)
    hand_off(agent)
    tomorrow = clock.now() + timedelta(days=1)
    monkeypatch.setattr(clock, "now", lambda: tomorrow)
    composing.start_session(agents.find("agent-1"), "unplanned")
    assert_own_snapshot_leads(agent, operator)


def test_among_imports_alone_the_dates_decide(agent, operator):
    import_dated(operator, hours=9, words="The last.")
    import_dated(operator, hours=8, words="The second.")
    import_dated(operator, hours=-5, words="The first.")
    assert snapshots.latest(agent.holder).big_picture == "The last."
    assert agents.find("agent-1").headline == "The last."
