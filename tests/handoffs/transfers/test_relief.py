"""A long limit moves the work, and the two never both go on with it."""

import pytest

from fleet.attention import recovery_policy
from fleet.models import Episode
from fleet.recovery import plan
from handoffs.models import Transfer
from handoffs.transfers import settling
from tests.support.crew import OPERATOR

pytestmark = pytest.mark.both_stacks(nightly=True)
HOUR = 3600
TASK = "Round the prices."


@pytest.fixture(autouse=True)
def bob_is_the_fallback(bob):
    recovery_policy.configure(OPERATOR, None, "auto", "bob")


def test_a_long_limit_moves_the_work_and_its_reset_prompts_nobody(crew, ann, bob):
    ann.meets_limit(TASK, 5 * HOUR)
    crew.run()
    assert TASK in bob.told[0]
    assert Transfer.objects.get().automatic

    ann.limit = None
    crew.time_passes(6 * HOUR)
    assert ann.submitted == [TASK]
    assert "Its work is with bob" in plan.why_not_prompted(ann.agent)  # nor does a revival


def test_a_short_limit_is_waited_out(crew, ann, bob):
    ann.meets_limit(TASK, 600)
    crew.run()
    ann.limit = None
    crew.time_passes(HOUR)
    assert "A usage limit cut" in ann.submitted[-1]
    assert not Transfer.objects.exists()


def test_a_limit_with_no_known_end_is_tried_until_it_has_lasted_too_long(crew, ann, bob):
    ann.meets_limit(TASK)
    crew.time_passes(29 * 60)
    assert len(ann.submitted) == 2
    assert not bob.told

    crew.time_passes(90)
    crew.time_passes(HOUR)
    assert TASK in bob.told[0]
    assert len(ann.submitted) == 2


def test_a_reset_that_comes_before_the_fallback_is_free_keeps_the_work_at_home(crew, ann, bob):
    ann.meets_limit(TASK, HOUR)
    crew.run(until=Transfer.objects.filter(state="packed").exists)
    bob.shows("busy")
    ann.limit = None
    crew.time_passes(HOUR + 1)
    bob.shows("ready")
    crew.run()

    assert Transfer.objects.get().reason == "needless"
    assert "A usage limit cut" in ann.submitted[-1]
    assert not bob.told


def test_a_cancel_holds_for_the_rest_of_that_limit(crew, ann, bob):
    ann.meets_limit(TASK, 5 * HOUR)
    crew.run(until=Transfer.objects.exists)
    settling.cancel(OPERATOR, Transfer.objects.get())
    crew.time_passes(HOUR)
    assert Transfer.objects.get().state == "cancelled"


def test_two_that_are_both_limited_do_not_pass_the_work_to_and_fro(crew, ann, bob):
    recovery_policy.configure(OPERATOR, bob.agent, "auto", "ann")
    ann.meets_limit(TASK, 2 * HOUR)
    crew.run()
    bob.meets_limit("Go on.", 9 * HOUR)
    crew.time_passes(HOUR)
    assert Transfer.objects.count() == 1

    ann.limit = None
    crew.time_passes(HOUR + 1)
    assert Transfer.objects.latest("pk").holder == ann.agent
    assert TASK in ann.told[-1]


def test_the_fleets_fallback_in_another_repository_fails_visibly_and_once(crew, ann, bob):
    bob.agent.change(repository="bank")
    ann.meets_limit(TASK, HOUR)
    crew.time_passes(60)
    crew.time_passes(60)
    assert Transfer.objects.get().reason == "other-repository"
    assert "The work is with ann" in Episode.open().get(kind="handoff").detail

    ann.limit = None
    crew.time_passes(HOUR)
    assert "A usage limit cut" in ann.submitted[-1]
