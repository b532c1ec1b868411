"""The table of moves, the history, and what people do about a handoff that has stopped."""

import re

import pytest

from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Alert
from fleet.service import retirement
from handoffs.board.episodes import review
from handoffs.cycle import beginning, settling, steps, workflows
from handoffs.models import Handoff, Transfer
from handoffs.models.cycle import Move
from handoffs.models.workflows import IllegalMove
from tests.support import ROOT, rows
from tests.support.documents import snapshot
from tests.support.world import World, run_worker

pytestmark = [pytest.mark.django_db, pytest.mark.both_stacks]
OPERATOR = Caller("operator", "operator")


@pytest.fixture
def world():
    made = World()
    with made.patches:
        yield made


def request(world, action):
    return beginning.request_as(OPERATOR, world.agent, action)


def again(handoff):
    return Handoff.objects.get(pk=handoff.pk)


@pytest.mark.parametrize("workflow", [Handoff, Transfer])
def test_every_move_has_a_rule_and_a_label(workflow):
    assert set(workflow.MOVES) == set(workflow.Move) - {"begin", "brief"}


def test_only_the_table_changes_a_state():
    for path in (ROOT / "handoffs").rglob("*.py"):
        assert not re.search(
            r"(handoff|transfer)\.change\([^)]*\b(state|stage)=", path.read_text()
        ), path


def test_a_move_that_the_table_lacks_is_a_fault_and_changes_nothing():
    handoff = beginning.begin(rows.bound_agent(), "compact")
    with pytest.raises(IllegalMove):
        handoff.make(Move.RESUME)
    assert again(handoff).state == "requested"


def test_the_api_and_the_page_show_each_move_and_who_made_it(operator):
    agent = rows.Caller(rows.bound_agent("shown"))
    begun = operator.call("/handoffs", {"agent": "shown", "action": "clear"})
    agent.call(f"/handoffs/{begun['id']}/snapshot", snapshot("another"), 422)
    agent.call(f"/handoffs/{begun['id']}/snapshot", snapshot(begun["nonce"]))
    operator.call(f"/handoffs/{begun['id']}/cancel")

    moves = operator.read(f"/handoffs/{begun['id']}")["moves"]
    assert [(row["move"], row["state"], row["by"]) for row in moves] == [
        ("begin", "requested", "operator"),
        ("ask", "requested", ""),
        ("refuse", "requested", ""),
        ("verify", "verified", ""),
        ("cancel", "cancelled", "operator"),
    ]
    assert "The nonce is of another handoff." in moves[2]["text"]


@pytest.mark.parametrize("action", ["restart", "sleep"])
def test_a_cancel_while_the_step_looks_at_the_pane_wins(world, action):
    handoff = request(world, action)

    def cancel_at_the_last_look(moment):
        if moment == "look" and again(handoff).state == "acting":
            settling.cancel(OPERATOR, again(handoff))

    world.at_each_touch = cancel_at_the_last_look
    run_worker(world)
    assert again(handoff).state == "cancelled"
    assert world.running


@pytest.mark.parametrize(
    ("action", "moment"), [("sleep", "stop"), ("restart", "launch"), ("compact", "enter")]
)
def test_a_cancel_after_the_claim_is_refused(world, action, moment):
    handoff = request(world, action)
    refusals = []

    def cancel_at_the_act(touched):
        if touched == moment and again(handoff).state in ("verified", "acting"):
            with pytest.raises(Problem) as refused:
                settling.cancel(OPERATOR, again(handoff))
            refusals.append(refused.value.code)

    world.at_each_touch = cancel_at_the_act
    run_worker(world)
    assert refusals == ["handoff-acting"]
    assert again(handoff).state == "done"


def test_the_claim_of_a_worker_that_died_runs_out(world):
    handoff = request(world, "restart")
    world.die_at("stop")
    run_worker(world)
    world.wait(21)
    settling.cancel(OPERATOR, handoff)
    assert (again(handoff).state, bool(world.running)) == ("cancelled", True)


@pytest.mark.parametrize("action", ["sleep", "restart"])
def test_no_process_is_ended_that_could_not_be_started_again(world, action):
    world.agent.change(launch_commands={})
    with pytest.raises(Problem, match="fleet agent command"):
        request(world, action)

    world.agent.change(launch_commands={"claude": ["uninstalled-program"]})
    handoff = request(world, action)
    run_worker(world)
    assert (again(handoff).state, again(handoff).reason) == ("held", "program-missing")
    assert world.running


@pytest.mark.parametrize("action", ["compact", "restart"])
def test_a_process_that_dies_before_its_resume_prompt_fails_the_handoff(world, action):
    handoff = request(world, action)

    def exit_while_resuming(_):
        if again(handoff).state == "resuming":
            world.exit()

    world.at_each_touch = exit_while_resuming
    run_worker(world)
    assert (again(handoff).state, again(handoff).reason) == ("failed", "exited")


def test_a_dismissed_handoff_stays_failed_and_leaves_the_console(world):
    handoff = request(world, "compact")
    world.exit()
    run_worker(world)
    assert [cause.path for cause in workflows.stopped_handoffs()] == [handoff.get_absolute_url()]

    settling.cancel(OPERATOR, again(handoff))
    handoff = again(handoff)
    assert (handoff.state, handoff.reason, handoff.dismissed) == ("failed", "exited", True)
    assert not list(workflows.stopped_handoffs())
    with pytest.raises(Problem, match="is failed"):
        settling.cancel(OPERATOR, handoff)


def test_a_retry_that_loses_a_race_is_refused():
    handoff = beginning.begin(rows.bound_agent(), "compact")
    handoff.hold("deadline", "Too long.")
    settling.cancel(OPERATOR, again(handoff))
    with pytest.raises(Problem, match="is cancelled, not held"):
        settling.retry(OPERATOR, handoff)
    assert not handoff.agent.sends.exists()


@pytest.mark.parametrize("stage", list(steps.STEPS))
def test_an_exception_in_any_step_holds_once_with_its_reason_and_frees_the_pane(
    world, stage, monkeypatch
):
    def broken(_):
        raise ValueError("no such file: caf\udce9.md\nThe row was: a secret")

    handoff = request(world, "compact")
    with monkeypatch.context() as patched:
        patched.setitem(steps.STEPS, stage, broken)
        patched.setattr(workflows.logger, "disabled", True)
        run_worker(world)
        world.send("Are you there?")
        run_worker(world)

    held = again(handoff)
    assert (held.state, held.reason) == ("held", "step-failed")
    assert held.detail == "ValueError: no such file: caf .md"
    review()
    assert held.moves.filter(move=Move.HOLD).count() == Alert.objects.count() == 1
    assert world.submitted[-1] == "Are you there?"

    settling.retry(OPERATOR, held)
    run_worker(world)
    assert again(handoff).state == "done"
    assert world.submitted.count("/compact") == 1


def test_retiring_an_agent_cancels_its_handoff(world):
    handoff = request(world, "compact")
    retirement.retire(OPERATOR, world.agent)
    assert (again(handoff).state, again(handoff).reason) == ("cancelled", "retired")


def test_a_nonce_whose_brackets_a_runtime_escaped_is_still_the_nonce(agent):
    begun = agent.call("/handoffs", {"action": "compact"})
    text = snapshot(begun["nonce"]).replace("<", "&lt;").replace(">", "&gt;")
    assert agent.call(f"/handoffs/{begun['id']}/snapshot", text)["state"] == "done"
