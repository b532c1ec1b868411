"""The work of keeping rescues true does not grow as an agent's sessions pile up."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from handoffs.briefing import gathering, heard, rescue
from tests.support.rescues import Talker

LONG_ENOUGH_TO_STAND_ALONE = "Move the prices into the ledger, and keep whole cents"


@pytest.fixture
def shop(db, tmp_path):
    talker = Talker(tmp_path)
    talker.hook("start", source="startup")
    return talker


def queries_after_sessions(shop, numbers):
    for number in numbers:
        shop.ask(f"{LONG_ENOUGH_TO_STAND_ALONE}, step {number}.")
        shop.lose_context()
    heard.forget_written(shop.agent)
    rescue.take_in_late_entries(shop.agent)
    with CaptureQueriesContext(connection) as queries:
        rescue.take_in_late_entries(shop.agent)
    return len(queries)


def test_looking_for_late_lines_costs_the_same_after_many_sessions(shop):
    after_few = queries_after_sessions(shop, range(3))
    assert queries_after_sessions(shop, range(3, 7)) == after_few


def test_old_acts_are_not_searched_for_but_old_requests_are(shop, monkeypatch):
    monkeypatch.setattr(gathering, "MOST_ENTRIES", 4)
    shop.ask("Tidy the shop.")
    shop.ask("Keep whole cents.")
    shop.edit("old.py")
    shop.ask("Now the refunds.")
    shop.ask("And their tests.")
    shop.edit("new.py")

    briefing = shop.lose_context()

    assert "Keep whole cents." in briefing
    assert "new.py" in briefing
    assert "old.py" not in briefing
