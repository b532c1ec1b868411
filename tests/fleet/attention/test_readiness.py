"""`/readyz` says ready only while the database takes writes and the chores run."""

import sys
from contextlib import contextmanager

import pytest
from django.db import connection

from fleet.attention import readiness, rounds
from fleet.models import Worker
from tests.support import rows, until
from tests.support.documents import snapshot
from tests.support.service import Service


@pytest.fixture
def ready(db, monkeypatch):
    Worker.objects.create(pid=1, pid_started=1)
    monkeypatch.setattr(rounds, "progress", rounds.Progress())
    rounds.note_round()


@contextmanager
def read_only_database():
    if connection.vendor == "postgresql":
        connection.cursor().execute("SET TRANSACTION READ ONLY")  # ends with the test
        yield
        return
    connection.cursor().execute("PRAGMA query_only = ON")
    try:
        yield
    finally:
        connection.cursor().execute("PRAGMA query_only = OFF")


@pytest.mark.both_stacks
def test_a_database_that_reads_but_takes_no_write_is_not_ready_and_logged(ready, client, caplog):
    assert client.get("/readyz").status_code == 200
    with read_only_database():
        assert Worker.objects.exists()
        answer = client.get("/readyz")
    assert (answer.status_code, answer.json()["database"]) == (503, False)
    assert "the database cannot be written" in caplog.text


def test_sqlite_is_not_ready_once_its_disk_has_no_room(ready, client, caplog, monkeypatch):
    monkeypatch.setattr(readiness, "LEAST_FREE_BYTES", 2**70)
    assert client.get("/readyz").json()["database"] is False
    assert "disk is full" in caplog.text


@pytest.mark.parametrize("last_round", [None, float("-inf")], ids=["never started", "stalled"])
def test_a_process_whose_chores_do_not_run_says_so(ready, client, last_round):
    rounds.progress.last_round = last_round
    answer = client.get("/readyz")
    assert answer.status_code == 503
    assert answer.json() == {"database": True, "worker": True, "chores": False}


@pytest.mark.nightly
def test_chores_run_under_a_forking_server_that_has_none_of_our_settings():
    with Service(up=False, FLEET_WORKER_LOST_SECONDS=5) as service:
        service.stop("serve")
        options = ["--preload", "--workers", "2", "--bind", f"127.0.0.1:{service.port}"]
        service.start("fleet.config.wsgi", program=[sys.executable, "-m", "gunicorn", *options])
        until(service.answers, 60, service.log)
        service.stop("worker")
        [alert] = until(lambda: service.api.get("/alerts")["items"])
        assert "stopped answering" in alert["message"]


def test_the_metrics_count_each_apps_rows_by_state(operator):
    rows.Caller(rows.bound_agent()).call("/snapshots", snapshot())
    metrics = operator.page("/metrics")
    for line in ("fleet_snapshots{state=", "fleet_panes{state=", "fleet_needs_person "):
        assert f"\n{line}" in metrics
