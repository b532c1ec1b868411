"""A frozen tmux server, or a step that raises, harms nothing but its own work."""

import threading

import pytest

from fleet.models import Alert
from fleet.worker import lanes
from fleet.worker.lanes import Errand, Lanes
from handoffs.briefing import tidying
from tests.support import until
from tests.support.freezing import frozen_tmux_of
from tests.support.panes import Fake


@pytest.mark.both_stacks(nightly=True)
def test_sends_on_another_socket_pass_a_frozen_one_whose_calls_never_return(parts):
    other = Fake(parts)
    first = Fake(parts)
    frozen = [first, *(Fake(parts, socket=first.socket) for _ in range(4))]
    parts.stop("worker")
    with frozen_tmux_of(first):
        waiting = [agent.send("after the thaw") for agent in frozen]
        parts.start("worker", program=parts.faulty_worker("few-threads-and-no-timeout"))
        other.say("one")
        other.say("two")
        assert not any(parts.api.get(f"/sends/{send['id']}")["typed"] for send in waiting)
    for agent, send in zip(frozen, waiting, strict=True):
        parts.send_is(send, "delivered")
        assert agent.events("paste") == ["after the thaw"]


@pytest.mark.parametrize("hanging_sockets", [1, 10])
def test_sockets_that_hang_leave_a_thread_for_another(hanging_sockets):
    shared = Lanes()
    thaw = threading.Event()
    passed = threading.Event()
    finished = []

    def hang(pk):
        thaw.wait()
        finished.append(pk)

    try:
        for pk in range(100):
            shared.add(Errand(f"/frozen-{pk % hanging_sockets}", hang, pk))
        shared.add(Errand("/healthy", lambda pk: passed.set(), 0))
        until(passed.is_set)
        assert len(shared.running) <= hanging_sockets * lanes.THREADS_PER_SOCKET + 1
    finally:
        thaw.set()
    until(lambda: len(finished) == 100)
    shared.close()
    assert sorted(finished) == list(range(100))


def test_a_step_that_raises_does_not_stop_the_agents_sends(parts):
    agent = Fake(parts)
    parts.stop("worker")
    parts.start("worker", program=parts.faulty_worker("step-raises"))
    agent.say("still served")
    assert "ZeroDivisionError" in parts.log()


def test_a_step_that_raises_rests_ever_longer_and_alerts_once(world, monkeypatch):
    calls = []

    def broken(agent):
        calls.append(second)
        raise KeyError

    monkeypatch.setattr(tidying, "attend", broken)
    for second in range(130):  # noqa: B007
        world.move_once()
        world.wait(1)
    assert calls == [0, 1, 3, 7, 15, 31, 63, 123]
    assert "keeps failing" in Alert.objects.get().message
