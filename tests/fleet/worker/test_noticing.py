"""What is noticed, and what is not, when a worker has died or fallen behind."""

import pytest

from fleet import clock, sends
from fleet.attention import causes
from fleet.models import Send
from fleet.worker import noticing
from tests.support import rows

pytestmark = [pytest.mark.django_db, pytest.mark.both_stacks]


@pytest.mark.parametrize(
    ("state", "ended_seconds_ago", "is_swept"),
    [("ready", None, True), ("ready", 60, True), ("ready", 10, False), ("busy", 60, False)],
)
def test_the_sweep_finds_an_idle_agent_whose_turn_never_ended(state, ended_seconds_ago, is_swept):
    ended_at = clock.ago(ended_seconds_ago) if ended_seconds_ago else None
    agent = rows.bound_agent(runtime="codex", prompted_at=clock.ago(30), turn_ended_at=ended_at)
    agent.binding.change(state=state, created_at=clock.ago(90), transcript_path="/rollout.jsonl")

    assert noticing.agents_with_work().filter(agent=agent).exists() == is_swept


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
