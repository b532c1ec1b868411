"""Who pauses for a send, and for how long at most. The clock is the test's own."""

import threading
from types import SimpleNamespace

import pytest
from django.db import OperationalError, connection

from fleet import right_of_way
from fleet.api import middleware
from fleet.models import Agent
from fleet.sqlite.base import DatabaseWrapper
from tests.support import rows, until
from tests.support.documents import snapshot

LONGEST = right_of_way.LONGEST_SECONDS


@pytest.fixture(autouse=True)
def nobody_in_a_hurry(monkeypatch, settings, tmp_path):
    settings.FLEET_HOME = tmp_path
    monkeypatch.setattr(right_of_way, "this_thread", right_of_way.ThisThread())
    always = {right_of_way.PERHAPS_A_SEND: float("inf")}
    monkeypatch.setattr(right_of_way, "hurried_until", always)


@pytest.fixture
def clock(monkeypatch):
    def sleep(seconds):
        clock.now += seconds
        clock.meanwhile()

    clock = SimpleNamespace(now=1000.0, meanwhile=lambda: None, sleep=sleep)
    clock.time = clock.monotonic = lambda: clock.now
    monkeypatch.setattr(right_of_way, "time", clock)
    return clock


def pause_of(clock, step=right_of_way.give_way):
    began = clock.now
    step()
    return pytest.approx(clock.now - began, abs=right_of_way.LOOK_SECONDS + 0.001)


def test_other_work_pauses_until_the_send_has_passed(clock):
    assert pause_of(clock) == 0
    right_of_way.claim(7)
    clock.meanwhile = lambda: clock.now < 1000.1 or right_of_way.release()
    assert pause_of(clock) == 0.1


def test_work_for_the_sends_own_agent_does_not_pause(clock):
    right_of_way.claim(7)
    with right_of_way.working_for(7):
        assert pause_of(clock) == 0
    with right_of_way.working_for(8):
        assert pause_of(clock) == LONGEST


def test_endless_sends_leave_other_work_half_of_its_time(clock):
    clock.meanwhile = right_of_way.claim
    worked = 0
    while clock.now < 1010:
        right_of_way.give_way()
        clock.sleep(0.01)
        worked += 0.01
    assert worked == pytest.approx(5, abs=0.3)


def test_a_claim_ends_when_its_maker_dies_or_the_clock_is_set_back(clock):
    right_of_way.claim()
    assert right_of_way.is_claimed()
    for shift in (LONGEST + 0.01, -3600):
        clock.now = 1000 + shift
        assert not right_of_way.is_claimed()


def test_accepting_a_send_claims_the_way_and_does_not_pause(operator, clock):
    agent = rows.bound_agent()
    send = {"agent": agent.name, "text": "Go on."}
    assert pause_of(clock, lambda: operator.call("/sends", send)) == 0
    assert right_of_way.is_claimed()


def test_a_snapshot_that_is_stuck_holds_up_no_other_for_good(db):
    caller = rows.Caller(rows.agent())
    with middleware.taking_a_snapshot:
        assert caller.call("/snapshots", snapshot())["valid"]


@pytest.mark.both_stacks
@pytest.mark.django_db(transaction=True)
def test_a_query_gives_way(clock):
    Agent.objects.count()
    right_of_way.claim()
    assert pause_of(clock, Agent.objects.count) == LONGEST


# SQLite's queue of writers


@pytest.fixture
def connect(tmp_path, django_db_blocker):
    def connect(timeout=20):
        options = {"transaction_mode": "IMMEDIATE", "timeout": timeout}
        config = connection.settings_dict | {"NAME": tmp_path / "db", "OPTIONS": options}
        made.append(DatabaseWrapper(config, alias=tmp_path.name))
        made[-1].inc_thread_sharing()
        made[-1].cursor().execute("CREATE TABLE IF NOT EXISTS words (word UNIQUE)")
        return made[-1]

    made = []
    with django_db_blocker.unblock():
        yield connect
        for each in made:
            each.close()


def write(database, word):
    database.cursor().execute("INSERT INTO words VALUES (%s)", [word])


def words_in(database):
    return [word for [word] in database.cursor().execute("SELECT word FROM words ORDER BY word")]


@pytest.mark.parametrize(
    ("ending", "kept"), [("commit", ["one", "two"]), ("rollback", ["two"]), ("close", ["two"])]
)
def test_a_writer_waits_for_a_transaction_however_that_ends(connect, ending, kept):
    first, second = connect(), connect(timeout=0.1)
    first.cursor().execute("BEGIN IMMEDIATE")
    write(first, "one")
    with pytest.raises(OperationalError, match="database is locked"):
        write(second, "two")
    assert words_in(second) == []
    getattr(first, ending)()
    write(second, "two")
    assert words_in(second) == kept


def test_a_write_that_fails_leaves_the_queue(connect):
    first, second = connect(), connect(timeout=0.1)
    with pytest.raises(OperationalError, match="no such table"):
        first.cursor().execute("DELETE FROM nowhere")
    write(second, "two")
    assert words_in(first) == ["two"]


def test_a_waiting_writer_passes_the_queue_once_its_agent_has_a_send(connect):
    waiting, reader = connect(), connect()

    def work():
        with right_of_way.working_for(7):
            write(waiting, "seven")

    with waiting.queue:
        thread = threading.Thread(target=work)
        thread.start()
        right_of_way.claim(7)
        until(lambda: words_in(reader) == ["seven"], 10)
    thread.join()
