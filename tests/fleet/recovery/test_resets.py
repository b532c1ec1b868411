"""When a limit ends, by each way in which a runtime says so."""

from datetime import UTC, datetime, timedelta

import pytest

from fleet.recovery.resets import reset_in

SAID_AT = datetime(2030, 3, 5, 22, 10, 30, tzinfo=UTC)  # a Tuesday; 07:10 on Wednesday in Tokyo


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("message", "zone", "reset"),
    [
        ("Try again at 11:55 PM.", "UTC", "2030-03-05 23:56"),
        ("Try again at 6:55 AM.", "UTC", "2030-03-06 06:56"),
        ("Try again at 7:55 AM.", "Asia/Tokyo", "2030-03-05 22:56"),
        ("Try again at 10:10 PM.", "UTC", "2030-03-05 22:11"),
        ("try again at Mar 9th, 2030 1:05 PM.", "UTC", "2030-03-09 13:06"),
        ("You've hit your limit · resets 3am (Europe/Berlin)", "Asia/Tokyo", "2030-03-06 02:01"),
        ("Weekly limit reached · resets Mon 9am", "UTC", "2030-03-11 09:01"),
        ("Limit reached · resets Mar 12, 4pm (America/New_York)", "UTC", "2030-03-12 20:01"),
        ("It resets tomorrow at 08:00 UTC", "Asia/Tokyo", "2030-03-06 08:01"),
        ("RESETS AT 23:30 (Nowhere/Known)", "UTC", "2030-03-05 23:31"),
    ],
)
def test_a_time_is_read_in_its_zone_and_taken_as_the_end_of_its_minute(message, zone, reset):
    assert reset_in(message, SAID_AT, zone) == utc(reset)


@pytest.mark.parametrize(
    ("message", "seconds"),
    [
        ("Try again in 2 hours 5 minutes.", 7500),
        ("try again in 4 days, 1 hour and 30 minutes", 351000),
        ("Your quota will reset after 1h2m3s.", 3723),
        ("Please retry in 1.5s", 1.5),
        ("Please retry in 500ms", 0.5),
    ],
)
def test_a_while_counts_from_when_it_was_said(message, seconds):
    assert reset_in(message, SAID_AT, "UTC") == SAID_AT + timedelta(seconds=seconds)


def test_a_day_in_january_that_is_named_in_december_is_next_years():
    said_at = utc("2030-12-30 12:00")
    assert reset_in("resets Jan 2, 9am", said_at, "UTC") == utc("2031-01-02 09:01")


@pytest.mark.parametrize(
    "message",
    [
        "You've hit your usage limit.",
        "Try again later.",
        "Try again at 25:99.",
        "Try again in 9999999999999999999999 days.",
        "Try again at Mar 9th, 2019 1:05 PM.",
    ],
)
def test_a_reset_that_is_not_told_or_cannot_be_is_unknown(message):
    assert reset_in(message, SAID_AT, "UTC") is None
