"""What people asked reaches a real CLI's model after compactions that nobody planned."""

import pytest

from fleet.home import fleet_program
from fleet.terminal import runtimes
from tests.support import until
from tests.support.documents import snapshot
from tests.support.panes import Real
from tests.support.unplanned import briefed, carried_part, compact_unplanned

INSTRUCTION = "Never rename the column «prix_ttc», whatever else you change."


def compact_by_hand(agent):
    """As a person at the pane would. Returns the briefing that the next prompt had."""
    agent.type(runtimes.get(agent.runtime).commands["compact"])
    until(lambda: agent.requests("compact"), 60, agent.screen)
    agent.say("Carry on.")
    return briefed(agent.turn_with("Carry on."))


@pytest.mark.shows("Rescue")
@pytest.mark.guarantee(6)
def test_an_instruction_outlives_three_unplanned_compactions_word_for_word(service, runtime):
    agent = Real(service, runtime)
    agent.api.post("/snapshots", snapshot(big_picture="From an hour of work.").encode())
    for prompt in ("Tidy the shop.", INSTRUCTION, "Step one.", "Step two.", "Step three."):
        agent.type(prompt)
        agent.turn_with(prompt)
    agent.idle()
    first = agent.api.get("/whoami")["session"]

    told = compact_by_hand(agent)
    assert "with no handoff" in told
    assert told.count("From an hour of work.") == 1
    assert carried_part(told).count(INSTRUCTION) == 1
    assert agent.api.get("/whoami")["session"] != first

    for number in range(2):
        told = carried_part(compact_unplanned(agent, number))
        assert told.count(INSTRUCTION) == 1
        assert f"fill {number}." in told

    assert len(agent.api.get("/rescues")["items"]) == 3
    agent.type(f"RUN {fleet_program()} recall prix_ttc")  # a dialog would stop it here
    [result] = until(lambda: agent.requests("tool_result"), 60, agent.screen)
    assert "whatever else you change." in "\n".join(result["new"])


@pytest.mark.shows("Rescue")
def test_with_the_service_down_a_cleared_cli_gets_the_copy_that_was_prepared(parts, runtime):
    agent = Real(parts, runtime)
    agent.type(INSTRUCTION)
    prepared = parts.home / f"standby/{agent.name}.json"
    for words in (INSTRUCTION[:20], "Your last answer"):  # they may come in different rounds
        until(lambda words=words: prepared.exists() and words in prepared.read_text(), 30)
    parts.stop("serve")
    parts.stop("worker")

    agent.type(runtimes.get(runtime).commands["clear"])
    until(lambda: INSTRUCTION[:20] not in agent.screen(), 60, agent.screen)  # which drops a draft
    agent.type("Go on.")

    context = "\n".join(agent.turn_with("Go on.")["context"])
    assert INSTRUCTION in carried_part(context)
    assert "did not answer in time" in context
