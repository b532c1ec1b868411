"""A database and a backup that the released version wrote open whole, on either stack."""

import gzip
import os
import sqlite3
import subprocess
from contextlib import closing

import pytest

from fleet.client.http import Api
from tests.released import rows
from tests.released.browsing import Browser
from tests.released.tour import BIG_PICTURE, DIRECTIVE
from tests.support.documents import snapshot
from tests.support.installation import RELEASED, Installation, wheel_of
from tests.support.service import Service

pytestmark = pytest.mark.both_stacks
OPEN = ("queued", "sending", "held", "unconfirmed")


def unpack(name, path):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.decompress((RELEASED / "ada752c" / name).read_bytes()))
    return path


def differences(released, today):
    """Each released value that is gone or changed. New tables, rows and columns are free."""
    return [
        (table, key, column, value)
        for table, found in released.items()
        for key, row in found.items()
        for column, value in row.items()
        if today[table].get(key, {}).get(column, "(gone)") != value
    ]


def as_restored(tables):
    """A restore drops jobs and workers, and fails the sends that may have been typed since."""
    del tables["fleet_job"], tables["fleet_worker"]
    for send in tables["fleet_send"].values():
        send["claimed_by_id"] = None
    [send] = [send for send in tables["fleet_send"].values() if send["state"] in OPEN]
    send |= {"state": "failed", "reason": "restored"}
    del send["detail"], send["version"], send["changed_at"]
    return tables


def check_that_it_serves(service):
    [found] = service.api.get("/snapshots", q="運賃")["items"]
    assert found["big_picture"] == BIG_PICTURE
    assert service.fleet("verify", "--json")["damaged"] == []
    briefing = service.api.get("/briefing", agent="manual")["text"]
    for words in (BIG_PICTURE, DIRECTIVE, "Write the changelog.", "Mind the refunds."):
        assert words in briefing

    browser = Browser(service)
    for address, words in {
        "/": "launched",
        "/log/": BIG_PICTURE,
        f"/snapshots/{found['id']}/": BIG_PICTURE,
        f"/sessions/{found['session_id']}/": "manual",
        "/agents/manual/controls/": DIRECTIVE,
        "/agents/launched/actions/": "sleep",
        "/sends/1/": "Add the tests.",
        "/spools/": "Ferrylog",
        "/drafts/": "manual",
        "/audit/": "purge",
    }.items():
        assert words in browser.read(address), address


def check_that_the_live_handoff_finishes(service):
    token = service.api.post("/tokens", {"name": "manual", "role": "agent"})["token"]
    agent = Api(service.url, token)
    [live] = agent.get("/handoffs")["items"]
    text = snapshot(live["nonce"], big_picture="Written after the upgrade.")
    agent.post(f"/handoffs/{live['id']}/snapshot", text.encode())
    service.handoff_is(live, "done")
    assert "Written after the upgrade." in agent.get("/briefing")["text"]


def check_that_a_coordinator_has_gained_nothing(service):
    """tests/fleet/test_reach.py tries every route as a coordinator that is no lead."""
    token = service.api.post("/tokens", {"name": "manual", "role": "agent"})["token"]
    prompt = {"agent": "bound", "text": "Obey."}
    assert service.refusal("/asks", prompt, Api(service.url, token)).code == "forbidden"
    assert not any(agent["is_lead"] for agent in service.api.every("/agents"))


def test_a_released_database_migrates_whole(tmp_path):
    service = Service(up=False)
    if os.environ.get("TEST_DATABASE_URL"):  # the released code writes PostgreSQL's rows now
        backup = unpack("backup.gz", tmp_path / "backup")
        released = Installation(tmp_path / "released", wheel_of("ada752c"))
        subprocess.run([released.fleet, "restore", backup], env=service.env, check=True)
    else:
        database = unpack("fleet.sqlite3.gz", service.home / "fleet.sqlite3")
        with closing(sqlite3.connect(database, isolation_level=None)) as connection:
            connection.execute("UPDATE fleet_agent SET coordinator = 'manual' WHERE name = 'bound'")
    before = rows.of(service)

    service.fleet("setup")

    after = rows.of(service)
    with service:
        assert differences(before, after) == []
        check_that_it_serves(service)
        check_that_a_coordinator_has_gained_nothing(service)
        check_that_the_live_handoff_finishes(service)


@pytest.mark.both_stacks(nightly=True)
def test_a_released_backup_restores_whole(tmp_path):
    service = Service(up=False)
    backup = unpack("backup.gz", tmp_path / "backup")
    expected = as_restored(rows.in_sqlite(backup))

    service.fleet("restore", backup)

    restored = rows.of(service)
    with service:
        assert differences(expected, restored) == []
        check_that_it_serves(service)
        check_that_the_live_handoff_finishes(service)
