"""A service that can store nothing still says so."""

import os
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from fleet.attention import readiness
from fleet.attention.alerts import outage
from fleet.models import Alert
from tests.support.receivers import web_receiver


@pytest.fixture
def program(db, settings, tmp_path):
    with web_receiver() as server:
        settings.FLEET_HOME = tmp_path
        settings.FLEET_WEBHOOK_URL = f"http://{server.address}/"
        settings.FLEET_WEBHOOK_SECRET = "shared"
        yield server


@pytest.fixture
def watch_for(program, monkeypatch):
    """Two web processes take their rounds for so many seconds."""
    watches = [outage.Watch(), outage.Watch()]

    def watch_for(seconds):
        for _ in range(seconds // outage.ROUND_SECONDS):
            later = timezone.now() + timedelta(seconds=outage.ROUND_SECONDS)
            monkeypatch.setattr(timezone, "now", lambda later=later: later)
            for watch in watches:
                watch.take_turn()

    yield watch_for
    for watch in watches:
        os.close(watch.home)


def database_down():
    def refuse(*_):
        raise OperationalError

    return connection.execute_wrapper(refuse)


def test_a_full_disk_is_told_once_while_it_is_full_and_listed_afterwards(program, watch_for):
    with pytest.MonkeyPatch.context() as patch, database_down():
        patch.setattr(readiness, "LEAST_FREE_BYTES", 2**70)
        watch_for(30)
    [post] = program.received
    assert "has no room" in post["text"]

    watch_for(10)
    assert Alert.objects.get().message.startswith("The service works again, after 30 s")


def test_an_outage_is_told_again_to_a_destination_that_failed(program, watch_for, monkeypatch):
    monkeypatch.setattr(readiness, "database_takes_writes", lambda: False)
    program.status = 503
    watch_for(15)
    program.status = 200
    watch_for(60)
    refused, taken = program.received
    assert refused["id"] == taken["id"]
    assert "the database takes no writes" in taken["text"]


def test_a_database_that_restarts_wakes_nobody(program, watch_for):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(readiness, "database_takes_writes", lambda: False)
        watch_for(5)
    watch_for(30)
    assert (program.received, Alert.objects.count()) == ([], 0)
