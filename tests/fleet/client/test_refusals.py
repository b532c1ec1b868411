"""What a user can mend is refused in one line that names the cause, and leaves no file behind."""

import gzip
import sqlite3
import subprocess
from contextlib import closing

import pytest

from fleet.home import fleet_program
from tests.support import SAMPLES, free_port
from tests.support.installation import RELEASED

BACKUP = gzip.decompress((RELEASED / "ada752c/backup.gz").read_bytes())


@pytest.fixture
def refusal(tmp_path):
    def files():
        return {path for path in tmp_path.rglob("*") if path.is_file()}

    def run(*words, **settings):
        before = files()
        command = [fleet_program(), *map(str, words)]
        env = {"FLEET_HOME": str(tmp_path / "state"), "PATH": "/usr/bin:/bin", **settings}
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (1, "")
        [line] = done.stderr.splitlines()
        assert {path.name for path in files() - before} <= {"up.lock", "setup.lock"}
        return line

    return run


@pytest.mark.parametrize("size", [20, len(BACKUP) // 2, len(BACKUP) - 4096, len(BACKUP) - 1])
def test_a_cut_backup(refusal, tmp_path, size):
    (tmp_path / "cut").write_bytes(BACKUP[:size])
    assert "cut is cut short or damaged" in refusal("restore", "cut")
    assert not (tmp_path / "state").exists()


def test_a_backup_from_a_newer_version(refusal, tmp_path):
    (tmp_path / "newer").write_bytes(BACKUP)
    with closing(sqlite3.connect(tmp_path / "newer")) as database, database:
        database.execute(
            "INSERT INTO django_migrations VALUES (999, 'fleet', '9999_later', '2099-01-01')"
        )
    assert "A newer version" in refusal("restore", "newer")


def test_a_backup_into_a_folder_that_is_not_there(refusal):
    assert "nowhere is not a folder" in refusal("backup", "nowhere/copy")


@pytest.mark.parametrize("words", ["backup copy", "verify", "worker", "serve"])
def test_no_database(refusal, words):
    assert "There is no database at" in refusal(*words.split())


def test_a_database_of_the_last_version_or_a_damaged_one(refusal, tmp_path):
    database = tmp_path / "state/fleet.sqlite3"
    database.parent.mkdir()
    database.write_bytes(BACKUP)
    assert "is not migrated to this version. Run `fleet setup`" in refusal("backup", "copy")
    database.write_text("Something else entirely.")
    assert "file is not a database" in refusal("verify")


def test_a_postgresql_that_does_not_answer(refusal):
    line = refusal("setup", DATABASE_URL=f"postgres://fleet:xylophone@127.0.0.1:{free_port()}/a")
    assert "DATABASE_URL cannot be used" in line
    assert "Connection refused" in line
    assert "xylophone" not in line


@pytest.mark.parametrize(
    ("words", "name", "value"),
    [
        ("up --port 0", "DATABASE_URL", "nonsense"),
        ("verify", "DATABASE_URL", "sqlite:///elsewhere"),
        ("setup", "DATABASE_URL", "postgres://fleet:xylophone/#@127.0.0.1/fleet"),
        ("worker", "REDIS_URL", "127.0.0.1:6379"),
        ("worker", "REDIS_URL", "redis://:xylophone@127.0.0.1/fleet"),
        ("serve", "FLEET_WEB_PROCESSES", "0"),
        ("setup", "FLEET_PUBLIC_URL", "fleet.example"),
        ("setup", "FLEET_RETENTION_DAYS", "-1"),
        ("setup", "FLEET_SNAPSHOT_BYTES", "1MB"),
    ],
)
def test_a_bad_setting(refusal, words, name, value):
    line = refusal(*words.split(), **{name: value})
    assert line.startswith(f"fleet: {name} ")
    assert "xylophone" not in line


def test_a_bad_limit_is_not_the_fault_of_the_checked_snapshot(fleet, monkeypatch):
    monkeypatch.setenv("FLEET_SNAPSHOT_BYTES", "1MB")
    problem = fleet("check", SAMPLES / "standard-clean.md", "--json", code=1)
    assert problem["detail"].startswith("FLEET_SNAPSHOT_BYTES must be a whole number")
    assert "valid" not in problem


@pytest.mark.parametrize(
    "content", [b"", b'{"url": "http://127', b"[]", b'{"url": 5, "token": null}', b"\xff\x00\xfe"]
)
def test_a_damaged_credential(refusal, tmp_path, content):
    (tmp_path / "state").mkdir()
    (tmp_path / "state/client.json").write_bytes(content)
    assert "client.json is damaged" in refusal("whoami")


def test_setup_writes_a_damaged_credential_anew(service):
    (service.home / "client.json").write_text("{")
    service.fleet("setup")
    assert service.fleet("whoami", "--json")["role"] == "operator"


def test_a_server_address_without_its_scheme(refusal):
    assert "begins with http://" in refusal("whoami", FLEET_URL="localhost:8765", FLEET_TOKEN="a")
