"""A worker can die between a turn's silent failure and its look at the transcript."""

import pytest

from fleet import clock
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
