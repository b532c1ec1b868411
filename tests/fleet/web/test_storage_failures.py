import pytest
from django import db

from fleet import access
from handoffs.models import Snapshot
from handoffs.snapshots import search
from tests.support import rows
from tests.support.documents import snapshot

FAILURES = [
    db.OperationalError("database or disk is full"),
    db.InterfaceError("connection already closed"),
    db.InternalError("cannot execute INSERT in a read-only transaction"),
    db.DatabaseError("database disk image is malformed"),
]


def raising(error):
    def fail(*_):
        raise error

    return fail


@pytest.mark.parametrize("error", FAILURES, ids=str)
@pytest.mark.parametrize("step", [(access, "identify"), (search, "add")], ids=["before", "within"])
def test_a_storage_failure_is_logged_and_answered_with_503(agent, monkeypatch, caplog, step, error):
    monkeypatch.setattr(*step, raising(error))

    assert agent.call("/snapshots", snapshot(), 503)["code"] == "storage-failed"
    assert caplog.messages == [f"The database failed: {error}"]
    assert not Snapshot.objects.exists()


def test_a_handoffs_snapshot_that_cannot_be_stored_is_logged_too(db, monkeypatch, caplog):
    agent = rows.Caller(rows.bound_agent())
    handoff = agent.call("/handoffs", {"action": "compact"})
    monkeypatch.setattr(search, "add", raising(FAILURES[0]))

    refusal = agent.call(f"/handoffs/{handoff['id']}/snapshot", snapshot(handoff["nonce"]), 503)

    assert refusal["code"] == "not-stored"
    assert "disk is full" in caplog.text


def test_a_fault_of_ours_is_not_blamed_on_the_storage(agent, monkeypatch):
    agent.raise_request_exception = False
    monkeypatch.setattr(search, "add", raising(db.IntegrityError("UNIQUE constraint failed")))

    assert agent.call("/snapshots", snapshot(), 500)["code"] == "internal-server-error"
