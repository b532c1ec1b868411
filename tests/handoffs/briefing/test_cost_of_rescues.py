"""The work of deriving a rescue has a bound."""

import pytest

from handoffs.briefing import trails
from tests.support.rescues import Talker


@pytest.fixture
def shop(db, tmp_path):
    talker = Talker(tmp_path)
    talker.hook("start", source="startup")
    return talker


def test_old_acts_are_not_searched_for_but_old_requests_are(shop, monkeypatch):
    monkeypatch.setattr(trails, "MOST_ENTRIES", 4)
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
