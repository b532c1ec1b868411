"""What a person typed in mid-conversation, judged by what the mock models received."""

import pytest

from fleet.home import fleet_program
from fleet.terminal import runtimes
from tests.support import until
from tests.support.documents import snapshot
from tests.support.panes import Real
from tests.support.unplanned import carried_part, compact_unplanned

TASK = "Import the supplier's price list."
RULE = "Parse its dates with dateutil."
CORRECTION = "No, use our own helper for the dates, never dateutil."
RESUME = "Your briefing is in"


def planned(agent, action, number, is_typed=True):
    agent.idle()
    handoff = agent.begin(action)
    picture = f"This is end {number}."
    hand_in = agent.stage_and_end_turn if is_typed else agent.submit
    hand_in(handoff, snapshot(handoff["nonce"], big_picture=picture))
    agent.service.handoff_is(handoff, "done", seconds=90)
    agent.refresh_pane()

    def resumed():
        turns = (turn for turn in agent.requests() if RESUME in turn["prompt"])
        return [turn for turn in turns if picture in "\n".join(turn["context"])]

    return until(resumed, 60, agent.screen)[0]


def cleared_by_hand(agent, number):
    agent.idle()
    last_prompt = agent.prompts()[-1][:20]
    agent.type(runtimes.get(agent.runtime).commands["clear"])
    until(lambda: last_prompt not in agent.screen(), 60, agent.screen)
    agent.type(f"Go on with it, {number}.")
    return agent.turn_with(f"Go on with it, {number}.")


def context_after(agent, end, number):
    if end == "by itself":
        return compact_unplanned(agent, number)
    turn = cleared_by_hand(agent, number) if end == "by hand" else planned(agent, end, number)
    return "\n".join(turn["context"])


def has_all_in_order(context):
    told = carried_part(context)
    places = [told.find(words) for words in (TASK, RULE, CORRECTION)]
    return places == sorted(places) and -1 not in places


@pytest.mark.guarantee(6)
@pytest.mark.parametrize(
    ("first", "second"),
    [("claude", "codex"), pytest.param("codex", "claude", marks=pytest.mark.nightly)],
)
def test_a_rule_and_its_correction_outlast_ten_ends_and_a_transfer(service, first, second):
    giver = Real(service, first)
    taker = Real(service, second, worktree=giver.worktree)
    ends = ["compact", "by itself", "clear", "by hand", "restart"]
    for prompt in (TASK, RULE, "Run the importer.", CORRECTION, "continue"):
        giver.type(prompt)
        giver.turn_with(prompt)
    for agent in (giver, taker):
        agent.allow_restart()

    for number, end in enumerate(ends):
        assert has_all_in_order(context_after(giver, end, number)), end
    giver.idle()
    transfer = service.api.post(
        "/transfers", {"giver": giver.name, "taker": taker.name, "rescue": True}
    )
    service.state_of(f"/transfers/{transfer['id']}", "done")
    for number, end in enumerate(reversed(ends), len(ends)):
        assert has_all_in_order(context_after(taker, end, number)), end

    for agent in (giver, taker):
        assert service.api.get("/directives", agent=agent.name)["items"] == []
    [task] = service.fleet("task", "list", "--agent", taker.name, "--json")["items"]
    assert task["title"] == TASK
    assert CORRECTION in service.fleet("task", "show", task["id"])
    assert TASK[:20] in service.fleet("status")


def test_an_agent_that_says_it_is_done_is_not_told_to_go_on(service):
    agent = Real(service, "claude")
    agent.say(TASK)
    said = agent.result_of(f"RUN {fleet_program()} task done 'The prices are in.'")
    assert "is finished" in said  # with no dialog

    turn = planned(agent, "clear", 1, is_typed=False)  # a prompt would begin another task

    assert "start no work" in turn["prompt"]
    assert "FINISHED" in "\n".join(turn["context"])
