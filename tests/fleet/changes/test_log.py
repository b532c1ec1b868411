"""The database writes the log of changes, and each caller reads what is theirs."""

import threading

import pytest
from django.core.management import call_command
from django.db import connection, transaction

from fleet import changes, clock
from fleet.changes import triggers
from fleet.models import Agent, Binding, Change
from tests.support import rows
from tests.support.teams import Member, lead_and_worker

pytestmark = pytest.mark.both_stacks


def now(caller):
    return caller.read("/changes")["cursor"]


def told(caller, cursor, **wanted):
    found = caller.read("/changes", after=cursor, **wanted)["items"]
    return [(each["kind"], each["agent"], each["state"]) for each in found]


def test_any_kind_of_write_is_a_change_unless_it_is_undone_or_changes_nothing(operator):
    ada = rows.bound_agent("ada")
    cursor = now(operator)

    Binding.objects.update(state="busy")
    ada.binding.change(state="busy")
    ada.change(event_at=clock.now())
    with transaction.atomic():
        ada.binding.change(state="dialog")
        transaction.set_rollback(True)
    send = operator.call("/sends", {"agent": "ada", "text": "A private word."})

    assert told(operator, cursor) == [("pane", "ada", "busy"), ("send", "ada", "queued")]
    answer = operator.read("/changes", after=cursor, kind="send")
    assert [each["record"] for each in answer["items"]] == [send["id"]]
    assert "private" not in str(answer)
    assert told(operator, answer["cursor"]) == []
    assert abs((clock.now() - Change.objects.last().created_at).total_seconds()) < 60


def test_an_agent_hears_of_itself_and_a_lead_of_its_team_too(operator, coordinator):
    boss, worker = lead_and_worker()
    stranger = Member("stranger")
    cursor = now(operator)
    for member in (boss, worker, stranger):
        member.show("busy")

    def whose(caller):
        return [agent for _, agent, _ in told(caller, cursor)]

    assert whose(operator) == whose(coordinator) == ["boss", "worker", "stranger"]
    assert whose(boss) == ["boss", "worker"]
    assert whose(worker) == ["worker"]
    assert {each["agent"] for each in worker.read("/changes", last=100)["items"]} == {"worker"}
    assert worker.read("/changes", 403, agent="boss")["code"] == "forbidden"
    assert operator.read("/changes", 422, kind="sends")["code"] == "unknown-kind"
    assert operator.read("/changes", 422, kind="access")["code"] == "unknown-kind"


def test_a_cursor_that_the_log_does_not_reach_is_told_so(operator):
    ada = rows.bound_agent("ada")
    cursor = now(operator)
    for state in ("busy", "ready", "draft"):
        ada.binding.change(state=state)
    newest = now(operator)

    changes.forget_before(clock.after(60))

    for lost in (cursor, newest + 1):
        answer = operator.read("/changes", after=lost)
        assert (answer["missed"], answer["cursor"]) == (True, newest)
    ada.binding.change(state="busy")
    assert told(operator, newest) == [("pane", "ada", "busy")]


def test_a_server_that_cannot_hold_a_stream_gives_what_it_has_and_ends(operator):
    ada = rows.bound_agent("ada")
    cursor = now(operator)
    ada.binding.change(state="busy")

    text = operator.get("/changes/?after=0", headers={"Last-Event-ID": str(cursor)}).text

    assert text.startswith("retry: 2000\n")
    assert text.count('"kind"') == text.count('"state": "busy"') == 1
    assert "event: beat" not in text


@pytest.mark.django_db(transaction=True)
def test_migrating_puts_back_the_triggers_that_are_missing():
    triggers.keep_only({})
    rows.agent("unheard")
    call_command("migrate", verbosity=0)
    call_command("migrate", verbosity=0)
    Agent.objects.create(name="heard")

    assert [line.agent for line in changes.after(0) if line.kind == "agent"] == ["heard"]


@pytest.mark.django_db(transaction=True)
def test_a_change_that_commits_late_is_not_skipped():
    written = threading.Event()
    may_commit = threading.Event()

    def write_slowly():
        with transaction.atomic():
            Agent.objects.create(name="slow")
            written.set()
            may_commit.wait(30)
        connection.close()

    cursor = changes.latest()
    slow = threading.Thread(target=write_slowly)
    slow.start()
    assert written.wait(30)
    if connection.vendor == "sqlite":  # it has one writer at a time
        may_commit.set()
        slow.join()
    Agent.objects.create(name="quick")
    first = changes.after(cursor)
    may_commit.set()
    slow.join()

    lines = first + changes.after(first[-1].cursor)
    assert sorted(line.agent for line in lines) == ["quick", "slow"]
