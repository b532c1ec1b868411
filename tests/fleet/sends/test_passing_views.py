"""Claude Code's records can say that another session is shown, just after our paste."""

import pytest

from fleet.terminal import runtimes
from tests.support.world import run_worker


@pytest.mark.parametrize(
    ("looks", "outcome", "submitted"),
    [(2, ("delivered", ""), ["Go on."]), (1000, ("held", "other-view"), [])],
)
def test_enter_waits_for_another_view_to_pass_and_never_goes_into_it(
    world, monkeypatch, looks, outcome, submitted
):
    views = iter(["Another background session is open."] * looks)

    def lookalike_view(*_):
        return next(views, "") if world.composer else ""

    monkeypatch.setattr(type(runtimes.get("claude")), "lookalike_view", lookalike_view)
    send = world.send("Go on.")
    run_worker(world)

    send.refresh_from_db()
    assert (send.state, send.reason) == outcome
    assert (world.pasted, world.submitted) == ([send.pk], submitted)
