"""`scripts/test tests/released/record.py`: write the data in this folder from the latest release."""

import gzip
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.released import hook_lines, rows
from tests.released.browsing import Browser
from tests.released.tour import Tour
from tests.support import ROOT, panes, strays
from tests.support.installation import LATEST, RELEASED, Installation


def declared_by(python, home):
    command = [python, "-P", RELEASED / "declared.py"]
    done = subprocess.run(command, env={"HOME": home}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def write_lines(name, lines):
    (RELEASED / name).write_text("".join(f"{line}\n" for line in lines))


def write_json(name, value):
    write_lines(name, [json.dumps(value, indent=1)])


def whole_word(text):
    return rb"(?<![\w-])%b(?![\w-]).{0,60}" % re.escape(text.encode())


def write_database(name, path):
    empty = [table for table, found in rows.in_sqlite(path).items() if not found]
    assert empty == (["fleet_change"] if name == "backup.gz" else [])
    content = path.read_bytes()
    for private in (ROOT, sys.prefix, platform.node()):
        assert not re.findall(whole_word(str(private)), content)
    (RELEASED / LATEST / name).write_bytes(gzip.compress(content, mtime=0))


@pytest.fixture
def installation(monkeypatch):
    """The release runs the stand-ins too, from a folder that names nothing of this machine."""
    with tempfile.TemporaryDirectory(prefix="fleet-") as folder:
        released = Installation(Path(folder, "released"))
        monkeypatch.setattr(panes, "FAKE", shutil.copy(panes.FAKE, folder))
        stand_in = strays.STAND_IN.replace(sys.executable, str(released.python))
        monkeypatch.setattr(strays, "STAND_IN", stand_in)
        monkeypatch.setattr(sys, "executable", str(released.python))
        monkeypatch.setenv("PATH", os.defpath)
        yield released


def test_record_the_interface_and_the_stored_data(installation, tmp_path):
    declared = declared_by(installation.python, tmp_path)
    for part, facts in declared.items():
        write_lines(f"{part}.txt", facts)
    with installation.service(up=False, FLEET_HOST="released") as service:
        tour = Tour(service).take()
        missed = {line for line in declared["routes"] if " | " not in line} - tour.visited
        assert not missed, missed
        assert tour.pages_that_fail() == []
        write_json("answers.json", tour.answers)
        Browser(service).press("/account/", "Sign out")
        service.fleet("backup", "backup")
        service.stop("serve")
        service.stop("worker")
        write_database("backup.gz", service.folder / "backup")
        write_database("fleet.sqlite3.gz", service.home / "fleet.sqlite3")


def test_record_the_hooks(installation):
    answers = {}
    with installation.service() as service:
        for runtime in hook_lines.RUNTIMES:
            lines = hook_lines.installed(service, runtime)
            answers[runtime] = hook_lines.answers(service, runtime, lines)
    write_json("hooks.json", answers)
