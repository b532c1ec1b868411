"""Gemini CLI's hooks give no share of the window and tell of no compaction. Its transcript does."""

import pytest

from tests.support import until
from tests.support.documents import snapshot
from tests.support.panes import Real


@pytest.mark.nightly
def test_gemini_is_handed_off_by_autopilot_and_briefed_after_its_own_compaction(service):
    agent = Real(service, "gemini")

    def session():
        return agent.api.get("/whoami")["session"]

    first = session()
    service.fleet("autopilot", "handoff", "--agent", agent.name, "--threshold", 20)
    agent.say("TOKENS 300000")
    [handoff] = until(lambda: agent.api.get("/handoffs")["items"], 60, agent.screen)
    agent.turn_with(handoff["nonce"])
    service.handoff_is(handoff, "held", seconds=60)  # the mock never writes a snapshot
    agent.idle()
    text = snapshot(handoff["nonce"], big_picture="Written when it was full.")
    agent.submit(handoff, text)
    service.handoff_is(handoff, "done", seconds=60)
    resumed = agent.turn_with("Your briefing is in your context")
    assert "Written when it was full." in "\n".join(resumed["context"])
    assert session() == first + 1

    agent.idle()
    agent.control(input_tokens=600_000)
    service.fleet("autopilot", "off", "--agent", agent.name)
    agent.say("Fill it past the half at which Gemini CLI compacts by itself.")
    agent.turn_with("Fill it")
    agent.idle()
    agent.control(input_tokens=1200)
    agent.say("One more.")
    until(lambda: session() == first + 2, 30, agent.screen)
    agent.idle()
    agent.say("Go on.")
    assert "with no handoff" in "\n".join(agent.turn_with("Go on.")["context"])
    assert session() == first + 2
