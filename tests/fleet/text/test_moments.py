from datetime import datetime

import pytest

from fleet.errors import Problem
from fleet.text import moments

NOW = datetime(2026, 3, 29, 12, tzinfo=moments.zone_named("Europe/Berlin"))  # summer time began


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("24h", "2026-03-28T10:00Z"),
        ("1.5 hours", "2026-03-29T08:30Z"),
        ("30m", "2026-03-29T09:30Z"),
        ("7d", "2026-03-22T10:00Z"),
        (" 7  Days ago ", "2026-03-22T10:00Z"),
        ("2W", "2026-03-15T10:00Z"),
        ("today", "2026-03-28T23:00Z"),
        ("Yesterday", "2026-03-27T23:00Z"),
        ("2026-03-01", "2026-02-28T23:00Z"),
        ("2026-03-01 14:30", "2026-03-01T13:30Z"),
        ("2026-03-01T14:30:00Z", "2026-03-01T14:30Z"),
    ],
)
def test_a_time_is_read_as_people_type_it(typed, meant):
    assert moments.past_moment(typed, NOW) == datetime.fromisoformat(meant)


@pytest.mark.parametrize(
    "typed", ["7", "-1d", "03/01/2026", "2026-02-30", "999999999w", "0001-01-01"]
)
def test_any_other_is_refused_with_examples(typed):
    with pytest.raises(Problem, match="24h, 7d"):
        moments.past_moment(typed, NOW)


def test_the_future_is_refused():
    with pytest.raises(Problem, match="future"):
        moments.past_moment("2026-03-30", NOW)


@pytest.mark.parametrize("name", ["Europe", "Nowhere/Land", "+25:00", "a" * 5000])
def test_an_unknown_zone_is_refused(name):
    with pytest.raises(Problem, match="no known time zone"):
        moments.zone_named(name)
