"""`python -m tests.released.record`: write the data in this folder from the released wheel."""

import gzip
import json
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.released import hook_lines, rows
from tests.released.tour import Tour
from tests.support import ROOT
from tests.support.installation import RELEASED, Installation


def declared_by(python, home):
    command = [python, "-P", RELEASED / "declared.py"]
    done = subprocess.run(command, env={"HOME": home}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def write_lines(name, lines):
    (RELEASED / name).write_text("".join(f"{line}\n" for line in lines))


def write_json(name, value):
    write_lines(name, [json.dumps(value, indent=1)])


def write_database(name, path):
    empty = [table for table, found in rows.in_sqlite(path).items() if not found]
    assert not empty, empty
    content = path.read_bytes()
    for private in (ROOT, sys.prefix, platform.node()):
        assert str(private).encode() not in content, private
    (RELEASED / name).write_bytes(gzip.compress(content, mtime=0))


def record_tour(installation, declared):
    with installation.service(FLEET_HOST="released", FLEET_HOOK_MILLISECONDS=5000) as service:
        tour = Tour(service).take()
        operations = {line for line in declared["routes"] if " | " not in line}
        missed = operations - {name.partition(" | ")[0] for name in tour.answers}
        assert not missed, missed
        write_json("answers.json", tour.answers)
        write_lines("pages-that-open.txt", tour.pages_that_open(declared["pages"]))
        service.fleet("backup", "backup")
        service.stop("up")
        write_database("backup.gz", service.folder / "backup")
        write_database("fleet.sqlite3.gz", service.home / "fleet.sqlite3")


def record_hooks(installation):
    answers = {}
    with installation.service() as service:
        for runtime in hook_lines.RUNTIMES:
            lines = hook_lines.installed(service, runtime)
            answers[runtime] = hook_lines.answers(service, runtime, lines)
    write_json("hooks.json", answers)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        released = Installation(Path(folder, "released"))
        declared = declared_by(released.python, folder)
        for part, facts in declared.items():
            write_lines(f"{part}.txt", facts)
        record_tour(released, declared)
        record_hooks(released)
