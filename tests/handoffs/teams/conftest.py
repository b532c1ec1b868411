from datetime import timedelta

import pytest

from fleet import clock
from fleet.models import Socket
from tests.support.teams import take_round


@pytest.fixture
def later(monkeypatch):
    """Let some seconds pass, with a worker serving, and have the chores done."""

    def advance(seconds):
        before = clock.now
        monkeypatch.setattr(clock, "now", lambda: before() + timedelta(seconds=seconds))
        Socket.objects.update(seen_at=clock.now())
        take_round()

    return advance
