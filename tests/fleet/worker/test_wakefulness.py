"""A Mac is kept from idle sleep while agents work, and only then."""

import os

from fleet import clock
from fleet.worker import wakefulness
from tests.support import rows, until


def test_it_is_held_awake_through_a_turn_and_the_wait_for_a_reset(
    db, monkeypatch, tmp_path, settings
):
    (tmp_path / "caffeinate").write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/calls\nexec sleep 60')
    (tmp_path / "caffeinate").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    agent = rows.bound_agent("builder")
    settings.FLEET_HOST = agent.host
    keeper = wakefulness.Wakefulness()

    def is_held():
        keeper.take_turn()
        return keeper.holder is not None and keeper.holder.poll() is None

    assert wakefulness.is_possible() and not is_held()
    agent.binding.change(state="busy")
    assert is_held()
    until((tmp_path / "calls").exists)
    agent.binding.change(state="ready")
    assert is_held()  # between two turns

    keeper.worked_at -= wakefulness.LINGER_SECONDS
    limit = agent.episodes.create(kind="limit", next_try_at=clock.after(3600))
    assert is_held()
    limit.resolve("It went on.")
    keeper.worked_at -= wakefulness.LINGER_SECONDS
    assert not is_held()
    assert (tmp_path / "calls").read_text() == f"-i -w {os.getpid()}\n"
