"""A database and a backup that each release wrote open whole, on either stack."""

import gzip
import os
import subprocess

import pytest

from fleet.client.http import Api
from tests.released import rows
from tests.released.browsing import Browser
from tests.released.tour import BIG_PICTURE, DIRECTIVE, REQUEST, SPARE_HOST, TRANSFER_NOTE
from tests.support.documents import snapshot
from tests.support.installation import LATEST, RELEASED, RELEASES, Installation, wheel_of
from tests.support.service import Service

pytestmark = pytest.mark.both_stacks
WITHOUT_TEAMS = "ada752c"  # nor had it transcripts or transfers
OPEN = ("queued", "sending", "held", "unconfirmed", "requested", "open")
MOVED = {"state", "reason", "detail", "version", "changed_at"}
HISTORIES = ("handoffs_handoffmove", "handoffs_transfermove")
# How a post had fared is now a delivery: see tests/fleet/attention/alerts/test_upgrade.py
MIGRATED = {
    "fleet_agent": {"due_at", "notice"},  # the service's notes to itself, like the next
    "fleet_binding": {"parts_seen"},
    # Now rows of words: see tests/handoffs/tasks/test_upgrade.py
    "handoffs_transfer": {"asked", "account"},  # the latter is derived, and in its briefing
    "handoffs_heardprompt": {"id", "created_at", "text", "agent_id", "session_id"},
    "fleet_alert": {"webhook_attempts", "webhook_due_at", "webhook_error"},
    "handoffs_gate": {"on_host_at"},  # now a row for each agent that has the gate
}
# What a restore changes in any row, as it stops all that waited
RESET = {
    "fleet_episode": {"alert_due_at"},
    "fleet_send": {"claimed_by_id"},
    "fleet_signinlink": {"used"},
    "handoffs_note": {"for_prompt"},
}


def unpack(release, name, path):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.decompress((RELEASED / release / name).read_bytes()))
    return path


def submitted_forms(tables):
    """They had a table of their own."""
    replies = tables["fleet_idempotentreply"]
    forms = [replies[key] for key in sorted(replies) if replies[key]["user_id"]]
    return {
        key: row | {"id": key, "outcome": row["body"] | {"fingerprint": row["request_digest"]}}
        for key, row in enumerate(forms, start=1)
    }


def differences(released, today):
    """Each released value that is gone or changed. New tables, rows and columns are free."""
    today = today | {"fleet_submittedform": submitted_forms(today)}
    return [
        (table, key, column, value)
        for table, found in released.items()
        for key, row in found.items()
        for column, value in row.items()
        if column not in MIGRATED.get(table, ())
        and today.get(table, {}).get(key, {}).get(column, "(gone)") != value
    ]


def as_restored(tables):
    """A restore drops jobs and workers, and fails what was open."""
    del tables["fleet_job"], tables["fleet_worker"]
    for table, found in tables.items():
        for key, row in found.items():
            was_open = table not in HISTORIES and row.get("state") in OPEN
            changed = RESET.get(table, set()) | (MOVED if was_open else set())
            found[key] = {column: value for column, value in row.items() if column not in changed}
            if was_open:
                found[key] |= {"state": "failed", "reason": "restored"}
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


def check_that_transcripts_and_teams_are_served(service):
    [entry] = service.api.get("/transcripts", q="import quota")["items"]
    assert REQUEST in Browser(service).read(f"/entries/{entry['id']}/")
    assert "talker" in [rescue["agent"] for rescue in service.api.get("/rescues")["items"]]
    assert [agent["name"] for agent in service.api.every("/agents") if agent["is_lead"]] == ["lead"]
    assert "launched" in service.api.get("/transfers/2")["briefing"]
    tasks = [service.api.get(f"/tasks/{task['id']}") for task in service.api.every("/tasks")]
    assert any(REQUEST in word["text"] for task in tasks for word in task["words"])


def finish_handoff(service, name):
    token = service.api.post("/tokens", {"name": name, "role": "agent"})["token"]
    agent = Api(service.url, token)
    [live] = agent.get("/handoffs")["items"]
    text = snapshot(live["nonce"], big_picture=f"Written by {name} after the upgrade.")
    agent.post(f"/handoffs/{live['id']}/snapshot", text.encode())
    service.handoff_is(live, "done")


def check_that_the_live_handoff_finishes(service):
    finish_handoff(service, "manual")
    assert "Written by manual after" in service.api.get("/briefing", agent="manual")["text"]


def check_that_the_live_transfer_finishes(service):
    [live] = service.api.get("/transfers", agent="giver")["items"]
    finish_handoff(service, "giver")
    briefing = service.state_of(f"/transfers/{live['id']}", "done")["briefing"]
    assert TRANSFER_NOTE in briefing
    assert "Written by giver after" in briefing


def check_that_a_coordinator_has_gained_nothing(service):
    """tests/fleet/access/test_reach.py tries every route as a coordinator that is no lead."""
    token = service.api.post("/tokens", {"name": "manual", "role": "agent"})["token"]
    prompt = {"agent": "bound", "text": "Obey."}
    assert service.refusal("/asks", prompt, Api(service.url, token)).code == "forbidden"
    assert not any(agent["is_lead"] for agent in service.api.every("/agents"))


def released_database(release, service, tmp_path):
    if not os.environ.get("TEST_DATABASE_URL"):
        unpack(release, "fleet.sqlite3.gz", service.home / "fleet.sqlite3")
        return
    backup = unpack(release, "backup.gz", tmp_path / "backup")  # the release writes its rows now
    released = Installation(tmp_path / "released", wheel_of(release))
    subprocess.run([released.fleet, "restore", backup], env=service.env, check=True)


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_database_migrates_whole(release, tmp_path):
    service = Service(up=False, FLEET_HOST=SPARE_HOST)
    released_database(release, service, tmp_path)
    if release == WITHOUT_TEAMS:
        rows.execute(service, "UPDATE fleet_agent SET coordinator = 'manual' WHERE name = 'bound'")
    before = rows.of(service)

    service.fleet("setup")

    after = rows.of(service)
    with service:
        assert differences(before, after) == []
        check_that_it_serves(service)
        check_that_the_live_handoff_finishes(service)
        if release == WITHOUT_TEAMS:
            check_that_a_coordinator_has_gained_nothing(service)
        else:
            check_that_transcripts_and_teams_are_served(service)
            check_that_the_live_transfer_finishes(service)


@pytest.mark.parametrize(
    "release", [*(pytest.param(old, marks=pytest.mark.nightly) for old in RELEASES[:-1]), LATEST]
)
def test_a_released_backup_restores_whole(release, tmp_path):
    service = Service(up=False, FLEET_HOST=SPARE_HOST)
    backup = unpack(release, "backup.gz", tmp_path / "backup")
    expected = as_restored(rows.in_sqlite(backup))

    said = service.fleet("restore", backup)

    restored = rows.of(service)
    with service:
        assert "Stopped what was open at the backup (sends: 1, handoffs: " in said
        assert differences(expected, restored) == []
        check_that_it_serves(service)
        if release != WITHOUT_TEAMS:
            check_that_transcripts_and_teams_are_served(service)
