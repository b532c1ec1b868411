"""Settings are kept privately, are checked first, and give way to the environment."""

import codecs
import io
import json

import pytest

from fleet import environment
from fleet.home import host_name, kept_settings, settings_file
from fleet.terminal import runtimes


def listed(fleet):
    items = fleet("settings", "list", "--json")["items"]
    return {each["name"]: (each["value"], each["source"]) for each in items}


def test_a_kept_setting_counts_until_a_variable_wins_or_it_is_unset(fleet, monkeypatch):
    assert listed(fleet)["FLEET_PORT"] == ("8765", "default")
    fleet("settings", "set", "port", "9000")
    monkeypatch.setenv("FLEET_PORT", "")
    assert (listed(fleet)["FLEET_PORT"], environment.port()) == (("9000", "kept"), 9000)
    assert listed(fleet)["FLEET_URL"] == ("http://127.0.0.1:9000", "default")
    assert settings_file().stat().st_mode & 0o777 == 0o600

    monkeypatch.setenv("FLEET_PORT", "9001")
    assert (listed(fleet)["FLEET_PORT"], environment.port()) == (("9001", "environment"), 9001)
    assert "this shell sets it too" in fleet("settings", "unset", "FLEET_PORT")
    assert kept_settings() == {}
    assert fleet("settings", "unset", "FLEET_PORT").startswith("Nothing changed.")


def test_the_client_takes_the_kept_host_name_too(fleet):
    fleet("settings", "set", "FLEET_HOST", "laptop")
    assert host_name() == "laptop"


@pytest.mark.parametrize(
    ("name", "value", "told"),
    [
        ("FLEET_PORT", "70000", "65535 or less"),
        ("FLEET_RETENTION_DAYS", "a month", "whole number"),
        ("FLEET_RETENTON_DAYS", "9", "Did you mean FLEET_RETENTION_DAYS?"),
        ("FLEET_PUBLIC_URL", "laptop.example", "begins with http://"),
        ("FLEET_PUBLIC_URL", " ", "settings unset"),
        ("FLEET_WEBHOOK_URL", "https://alerts.example/", "needs FLEET_WEBHOOK_SECRET"),
        ("FLEET_HOME", "/srv/fleet", "only the environment"),
    ],
)
def test_what_the_service_could_not_start_with_is_refused(fleet, name, value, told):
    assert told in fleet("settings", "set", name, value, code=1)
    assert kept_settings() == {}


def test_a_secret_is_piped_in_and_never_shown(fleet, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"xylophone\r\n")))
    said = fleet("settings", "set", "FLEET_WEBHOOK_SECRET")
    assert kept_settings() == {"FLEET_WEBHOOK_SECRET": "xylophone"}
    for name, value in {
        "FLEET_WEBHOOK_URL": "https://alerts.example/xylophone",
        "FLEET_ALERT_URLS": "ntfys://xylophone",
        "FLEET_SECRET_KEY": "xylophone",
        "DATABASE_URL": "postgres://fleet:xylophone@db.example/fleet",
        "REDIS_URL": "redis://:xylophone@db.example/0",
    }.items():
        said += fleet("settings", "set", name, value)
    said += fleet("settings", "set", "FLEET_SECRET_KEY=xylophone", code=1)
    said += fleet("settings", "unset", "FLEET_WEBHOOK_SECRET", code=1)  # the webhook needs it
    assert "xylophone" not in said + fleet("settings", "list")


def test_a_file_that_was_edited_by_hand_is_read_or_named_and_never_overwritten(fleet):
    fleet("settings", "set", "FLEET_PORT", "9000")
    edited = json.dumps({"FLEET_PORT": 0, "FLEET_SEND_BYTES": "x"}, indent=1).replace("\n", "\r\n")
    settings_file().write_bytes(codecs.BOM_UTF8 + edited.encode())
    fleet("settings", "unset", "FLEET_PORT")
    assert kept_settings() == {"FLEET_SEND_BYTES": "x"}

    for damaged in (b"", b"[]", b'{"FLEET_PORT": null}', b"\xff{"):
        settings_file().write_bytes(damaged)
        assert "settings.json must be" in fleet("settings", "set", "FLEET_PORT", "1", code=1)
        assert settings_file().read_bytes() == damaged


def test_a_program_under_an_agent_changes_no_setting(fleet, monkeypatch):
    monkeypatch.setenv(runtimes.get("codex").session_variables[0], "1")
    assert "(forbidden)" in fleet("settings", "set", "FLEET_ALERT_URLS", "ntfy://theirs", code=1)
    assert "(forbidden)" in fleet("settings", "unset", "FLEET_ALERT_URLS", code=1)
