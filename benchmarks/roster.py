"""`fleet roster` as a whole process, beside a plain `cat` and `ls` of the same files."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks import compare, timed
from fleet.home import fleet_program
from tests.support import SAMPLES

PLAIN_READING = "cat adepts/*/CLAUDE.md; ls adepts/*/ adepts/*/journal/"


def run(*command, folder):
    return timed(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True), 9)


def add_domain(folder):
    journal = folder / "journal"
    journal.mkdir(parents=True)
    shutil.copy(SAMPLES / "workpad/adepts/catalog-clean/CLAUDE.md", folder)
    for day in range(10, 20):
        (journal / f"2026-09-{day}-10-topic.md").write_text("An entry.\n")


def measure(count):
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            add_domain(Path(folder, "adepts", f"domain-{number}"))
        floor = run("sh", "-c", PLAIN_READING, folder=folder)
        ours = run(fleet_program(), "roster", ".", folder=folder)
    compare(f"{count} domains", ours, floor, "0.2 s for 200, linear")


if __name__ == "__main__":
    measure(200)
    measure(2000)
