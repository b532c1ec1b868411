"""A short night, with every kind of end. `python -m benchmarks.night` is the long one."""

import random

import pytest

from tests.support.night import Night
from tests.support.night_ends import (
    ApiError,
    Handoff,
    KilledAtADialog,
    KilledProcess,
    OwnCompaction,
    ServiceDies,
    Stretch,
    TmuxDies,
    WeeklyLimit,
)
from tests.support.night_keepers import FleetHandoffs
from tests.support.night_keys import AT_A_NOTICE

SEED = 1


def short_night():
    """The first two agents are Claude Code. After a five-hour limit they would wait a minute."""
    own_ends = [
        [WeeklyLimit()],
        [OwnCompaction(), Handoff("restart")],
        [ApiError(), Handoff("clear")],
        [KilledAtADialog()],
    ]
    in_the_outage = [Handoff("compact"), KilledProcess(), OwnCompaction(), Handoff("restart")]
    scenes = [Stretch(own_ends), TmuxDies(), ServiceDies(in_the_outage, after_seconds=0)]
    random.Random(SEED).shuffle(scenes)
    return scenes


@pytest.mark.guarantee(2, 6, 7)
def test_after_every_end_each_agent_works_again_with_its_own_words():
    night = Night(FleetHandoffs())

    night.run(short_night())

    assert len(night.outcomes) == 14
    assert [f"{each}\n{each.story}" for each in night.outcomes if not each.is_clean] == []
    assert night.answered_dialogs == 0
    assert night.stray_keys == {} and night.keys[AT_A_NOTICE, "Escape"] == 1
    assert "Traceback" not in night.log
