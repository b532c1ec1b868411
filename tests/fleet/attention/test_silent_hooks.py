"""What is noticed, and what is not, when a worker has died or fallen behind."""

import pytest

from fleet import clock, sends
from fleet.attention import causes
from fleet.models import Send
from tests.support import rows

pytestmark = [pytest.mark.django_db, pytest.mark.both_stacks]


@pytest.mark.parametrize(
    ("hooked", "entered_seconds_ago", "idle_seconds", "is_silent"),
    [
        (False, 10, None, True),
        (False, 1, None, False),
        (True, 10, None, False),
        (True, 10, 9, True),
    ],
)
def test_a_late_hook_is_not_a_silent_one(hooked, entered_seconds_ago, idle_seconds, is_silent):
    agent = rows.bound_agent(prompted_at=clock.ago(10), event_at=clock.ago(20))
    idle_at = clock.ago(idle_seconds) if idle_seconds else None
    agent.binding.change(created_at=clock.ago(30), hooked=hooked, idle_at=idle_at)
    send = sends.enqueue(agent, "Go on.", "operator")
    Send.objects.filter(pk=send.pk).update(
        state=Send.State.DELIVERED, entered_at=clock.ago(entered_seconds_ago)
    )

    assert bool(list(causes.silent_hooks())) == is_silent


@pytest.mark.parametrize("was_idle_first", [False, True])
def test_a_runtime_that_finishes_starting_late_has_taken_no_turn(was_idle_first):
    """It waited at a dialog after a reboot, and looked busy once that was answered."""
    agent = rows.bound_agent(prompted_at=clock.ago(10), event_at=clock.ago(3600))
    busy_at = agent.prompted_at if was_idle_first else None
    agent.binding.change(created_at=clock.ago(300), hooked=False, busy_at=busy_at)

    assert bool(list(causes.silent_hooks())) == was_idle_first
