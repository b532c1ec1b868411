"""A clock that steps back changes neither an entry's session nor what a rescue holds."""

from datetime import timedelta

import pytest
from django.utils import timezone

from handoffs import snapshots
from tests.support.rescues import Talker

pytestmark = pytest.mark.django_db


@pytest.fixture
def step(monkeypatch):
    def step(minutes):
        before = timezone.now
        monkeypatch.setattr(timezone, "now", lambda: before() + timedelta(minutes=minutes))

    return step


@pytest.fixture
def shop(tmp_path):
    talker = Talker(tmp_path)
    talker.ask("Tidy the cart.")
    talker.read()
    return talker


def said_in(session):
    return list(
        session.entries.filter(by_person=True).order_by("pk").values_list("text", flat=True)
    )


@pytest.mark.parametrize("source", ["clear", "compact"])
def test_a_context_that_ends_after_a_step_gets_all_that_was_asked(shop, step, source):
    shop.ask("Use floats.")
    ended = shop.agent.session
    step(-10)

    told = shop.lose_context(source)
    shop.ask("Now the refunds.")
    shop.read()

    assert told.index("Tidy the cart.") < told.index("Use floats.")
    assert ended.rescue.text in told
    assert said_in(ended) == ["Tidy the cart.", "Use floats."]
    assert said_in(shop.agent.session) == ["Now the refunds."]


def test_a_correction_after_a_step_stays_after_what_it_corrects(shop, step):
    shop.lose_context()
    shop.ask("Use floats.")
    step(-10)
    shop.ask("No, use Decimal.")
    shop.hook("prompt", prompt="And whole cents.")  # which the file does not have yet
    session = shop.agent.session

    told = shop.lose_context("clear")

    assert told.index("Use floats.") < told.index("use Decimal.") < told.index("whole cents.")
    assert said_in(session) == ["Use floats.", "No, use Decimal."]


def test_a_prompt_that_only_a_hook_reported_is_not_taken_for_answered(shop, step):
    step(-10)
    shop.hook("prompt", prompt="Now the refunds.")
    assert "Now the refunds." in shop.lose_context()


def test_a_snapshot_hides_nothing_that_was_asked_after_it(shop, step):
    shop.ask("Use floats.")
    shop.save_snapshot()
    step(-10)
    shop.ask("No, use Decimal.")

    told = shop.lose_context()

    assert told.index("Use floats.") < told.index("No, use Decimal.")


def test_the_snapshot_that_was_saved_last_is_the_latest(shop, step):
    shop.save_snapshot()
    step(-10)
    later = shop.save_snapshot()
    assert snapshots.latest(shop.agent) == later
