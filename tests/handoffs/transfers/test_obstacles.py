"""What is refused, what waits, and who has the work when a transfer stops."""

import pytest

from fleet.models import Episode
from fleet.sends import console
from fleet.service import retirement
from handoffs.memory import directives, state, todo_list
from handoffs.models import Transfer
from handoffs.transfers import settling
from tests.support import rows
from tests.support.crew import OPERATOR

pytestmark = pytest.mark.both_stacks


def refusal(caller, giver, taker, **more):
    body = {"giver": giver, "taker": taker, **more}
    return caller.call("/transfers", body, status=(403, 404, 409, 422))["code"]


def standing():
    transfer = Transfer.objects.latest("pk")
    return transfer.state, transfer.reason, transfer.holder.name


def test_bad_transfers_are_refused_by_name_and_change_nothing(crew, ann, bob, cy, operator):
    crew.add("far", repository="bank")
    retirement.retire(OPERATOR, crew.add("old").agent)
    crew.add("dead").crashes()
    assert refusal(operator, "ann", "ann") == "transfer-to-self"
    assert refusal(operator, "ann", "old") == refusal(operator, "old", "ann") == "agent-retired"
    assert refusal(operator, "ann", "nobody") == "no-such-agent"
    assert refusal(operator, "ann", "dead") == "no-pane"
    assert refusal(operator, "ann", "far") == "other-repository"
    assert refusal(operator, "ann", "bob", note="x" * 4001) == "bad-text"
    assert not Transfer.objects.exists()

    first = crew.transfer(ann, bob)
    assert refusal(operator, "ann", "cy") == refusal(operator, "cy", "bob") == "transfer-live"
    assert refusal(operator, "bob", "ann") == "transfer-circle"
    second = crew.transfer(bob, cy)
    assert refusal(operator, "cy", "ann") == "transfer-circle"

    crew.run()
    assert list(Transfer.objects.filter(state="done").handed()) == [second, first]
    assert refusal(operator, "ann", "cy") == "already-transferred"
    operator.call("/transfers", {"giver": "bob", "taker": "far", "anyway": True})


def test_an_agent_gives_only_its_own_work_and_a_lead_only_within_its_team(crew, ann, bob, cy):
    boss = crew.add("boss", is_lead=True)
    named_only = crew.add("named")
    crew.add("sleeper", asleep=True)
    for hand in (ann, bob):
        hand.agent.change(coordinator="boss")
    cy.agent.change(coordinator="named")

    assert refusal(bob.api, "ann", "bob") == "forbidden"
    assert refusal(named_only.api, "cy", "named") == "forbidden"
    assert refusal(boss.api, "ann", "cy") == refusal(boss.api, "cy", "ann") == "forbidden"
    assert refusal(ann.api, "", "cy", anyway=True) == refusal(ann.api, "", "sleeper") == "forbidden"
    assert refusal(rows.person("coordinator"), "ann", "bob") == "forbidden"

    begun = boss.api.call("/transfers", {"giver": "ann", "taker": "bob"})
    ann.api.call(f"/transfers/{begun['id']}/cancel", status=403)
    assert boss.api.call(f"/transfers/{begun['id']}/cancel")["state"] == "cancelled"


def test_a_busy_taker_is_waited_for_and_past_the_deadline_that_shows(crew, ann, bob):
    directives.add_directive(ann.agent, "Never force a push.", "hard", "ana")
    bob.shows("busy")
    transfer = crew.transfer(ann, bob)
    crew.run()
    assert standing() == ("packed", "", "ann")
    assert not bob.agent.directives.exists()

    crew.time_passes(1000)
    episode = Episode.open().get(kind="handoff")
    assert (episode.agent.name, episode.path) == ("ann", transfer.get_absolute_url())
    assert "The work is with ann." in episode.detail

    bob.shows("ready")
    crew.time_passes(1)
    assert standing() == ("done", "", "bob")
    assert not Episode.open().filter(kind="handoff").exists()


def test_a_giver_that_goes_on_while_the_taker_is_awaited_is_asked_again(crew, ann, bob):
    bob.shows("busy")
    crew.transfer(ann, bob)
    crew.run()
    ann.is_asked("One more thing.")
    bob.shows("ready")
    crew.run()
    assert "Work done: 1." in bob.told[0]
    assert "One more thing." in bob.told[0]


def packed_while_the_giver_looks_busy(crew, ann, bob):
    bob.shows("busy")
    crew.transfer(ann, bob)
    crew.run()
    ann.shows("busy")
    bob.shows("ready")
    crew.run()
    assert standing() == ("packed", "", "ann")


def test_a_giver_whose_snapshot_turn_is_seen_late_is_not_asked_again(crew, ann, bob):
    packed_while_the_giver_looks_busy(crew, ann, bob)
    ann.shows("ready")
    crew.time_passes(1)
    assert standing() == ("done", "", "bob")
    assert ann.agent.handoffs.count() == 1


def test_a_giver_that_stays_busy_is_asked_again_though_its_hooks_are_silent(crew, ann, bob):
    packed_while_the_giver_looks_busy(crew, ann, bob)
    crew.time_passes(6)
    assert ann.agent.handoffs.count() == 2


def test_a_cancel_before_the_prompt_is_typed_takes_everything_back(crew, ann, bob):
    directives.add_directive(ann.agent, "Never force.", "hard", "ana").gates.create(pattern="-f")
    bob.dialog = True  # which no look has found yet
    transfer = crew.transfer(ann, bob)
    crew.time_passes(1)
    crew.run()
    assert standing() == ("held", "send-held", "bob")

    settling.cancel(OPERATOR, Transfer.objects.get(pk=transfer.pk))
    bob.dialog = False
    crew.run()
    assert standing() == ("cancelled", "cancelled", "ann")
    assert not bob.submitted
    assert not bob.agent.directives.exists()
    ann.is_asked("Go on.")
    assert "your work is still yours" in ann.told[-1]


def test_a_cancel_of_work_that_comes_back_restores_what_it_had_outdated(crew, ann, bob):
    state.set_value(ann.agent, "port", "8123", "")
    todo_list.save_todo(ann.agent, "Add the test.", "in_progress", "")
    crew.finished(ann, bob)
    before = [list(kept.values()) for kept in (ann.agent.values, ann.agent.todos)]
    state.set_value(bob.agent, "port", "9000", "")
    bob.agent.todos.update(status="done")
    ann.dialog = True
    back = crew.transfer(bob, ann)
    crew.time_passes(1)
    assert ann.agent.values.get().value == "9000"

    settling.cancel(OPERATOR, Transfer.objects.get(pk=back.pk))
    assert [list(kept.values()) for kept in (ann.agent.values, ann.agent.todos)] == before


def test_a_prompt_that_a_person_dropped_is_typed_only_on_a_retry(crew, ann, bob, operator):
    bob.dialog = True
    transfer = crew.transfer(ann, bob)
    crew.run()
    console.act(OPERATOR, bob.agent.sends.get(), "cancel")
    bob.dialog = False
    crew.run()
    assert standing() == ("held", "send-cancelled", "bob")

    operator.call(f"/transfers/{transfer.pk}/retry")
    crew.run()
    assert len(bob.told) == 1
    assert operator.call(f"/transfers/{transfer.pk}/cancel", status=409)["code"] == "transfer-over"


def test_a_taker_that_is_retired_meanwhile_leaves_a_failure_to_dismiss(crew, ann, bob, operator):
    transfer = crew.transfer(ann, bob)
    retirement.retire(OPERATOR, bob.agent)
    crew.time_passes(1)
    assert standing() == ("failed", "agent-retired", "ann")
    assert Episode.open().get(kind="handoff").agent == ann.agent

    operator.call(f"/transfers/{transfer.pk}/cancel")
    crew.time_passes(1)
    assert not Episode.open().filter(kind="handoff").exists()


def test_work_leaves_a_silent_host_only_when_a_person_says_that_it_has_stopped(crew, bob):
    far = crew.add("far", host="elsewhere", repository="shop")
    far.is_asked("Round the prices.")
    del crew.hands[far.agent_id]  # no worker attends to it
    held = crew.transfer(far, bob)
    crew.run()
    assert standing() == ("held", "no-worker", "far")

    settling.cancel(OPERATOR, Transfer.objects.get(pk=held.pk))
    crew.finished(far, bob, rescue=True)
    for words in ("Round the prices.", "Unverified", "You are on another host"):
        assert words in bob.told[0]
