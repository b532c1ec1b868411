"""A frozen tmux server, or an attendant that raises, harms nothing but its own work."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fleet import clock, dispatch, extensions, sends
from fleet.models import Agent, Alert, Worker
from fleet.terminal.screen import PaneState, Reading
from fleet.worker import attending, lanes, panes
from fleet.worker.lanes import Errand, Lanes
from fleet.worker.presence import here
from tests.support import rows, until
from tests.support.freezing import frozen_tmux_of
from tests.support.panes import Fake


@pytest.fixture
def served(db, settings, monkeypatch):
    """An agent that this process serves."""
    settings.FLEET_HOST = ""
    monkeypatch.setattr(here, "worker", Worker.objects.create(pid=1, pid_started=1), raising=False)
    monkeypatch.setattr(attending, "rests", {})
    return rows.bound_agent()


def due_in(agent):
    due_at = Agent.objects.get(pk=agent.pk).due_at
    return due_at and (due_at - clock.now()).total_seconds()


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

    with ThreadPoolExecutor(lanes.THREADS) as pool:
        try:
            for pk in range(100):
                pool.submit(shared.run, Errand(f"/frozen-{pk % hanging_sockets}", hang, pk))
            pool.submit(shared.run, Errand("/healthy", lambda pk: passed.set(), 0))
            until(passed.is_set)
            assert len(shared.running) <= hanging_sockets * lanes.THREADS_PER_SOCKET + 1
        finally:
            thaw.set()
    assert sorted(finished) == list(range(100))


def test_calls_that_come_during_an_errand_are_folded_into_one_more_run():
    shared = Lanes()
    runs = []

    def attend(pk):
        runs.append(pk)
        if len(runs) == 1:
            for _ in range(3):
                shared.run(Errand("", attend, pk))

    with ThreadPoolExecutor(1) as pool:
        pool.submit(shared.run, Errand("", attend, 7))
    assert runs == [7, 7]


def test_an_attendant_that_raises_does_not_stop_the_agents_sends(parts):
    agent = Fake(parts)
    parts.stop("worker")
    parts.start("worker", program=parts.faulty_worker("attendant-raises"))
    agent.say("still served")
    assert "ZeroDivisionError" in parts.log()


def test_an_attendant_that_raises_rests_ever_longer_and_alerts_once(served, monkeypatch):
    now = [0.0]
    calls = []

    def broken(agent):
        calls.append(now[0])
        raise KeyError

    monkeypatch.setattr(extensions, "attendants", [broken])
    monkeypatch.setattr(attending, "monotonic", lambda: now[0])
    for second in range(130):
        now[0] = second
        attending.attend(served.pk)
    assert calls == [0, 1, 3, 7, 15, 31, 63, 123]
    assert "keeps failing" in Alert.objects.get().message
    assert due_in(served) is not None


@pytest.mark.both_stacks
def test_the_earliest_due_time_wins_and_a_look_clears_it(served):
    for seconds in (600, 100, 300):
        dispatch.look_again(served, seconds)
    assert 50 < due_in(served) <= 100
    dispatch.look_again(served, 0)
    attending.attend(served.pk)
    assert due_in(served) is None


def test_a_waiting_send_is_due_only_when_it_could_expire(served, monkeypatch):
    send = sends.enqueue(served, "hello", "operator", expires_in=500)
    monkeypatch.setattr(panes, "look", lambda _: panes.Sight(Reading(PaneState.BUSY)))
    attending.attend(served.pk)
    assert 400 < due_in(served) <= 500

    served.change(due_at=None)
    monkeypatch.setattr(panes, "look", lambda _: panes.Sight(Reading(PaneState.DIALOG)))
    attending.attend(served.pk)
    send.refresh_from_db()
    assert (send.state, due_in(served)) == ("held", None)


def test_any_change_of_a_panes_state_wakes_its_agent(served, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        panes.record(served.binding, panes.Sight(Reading(PaneState.DIALOG)))
    assert due_in(served) <= 0
