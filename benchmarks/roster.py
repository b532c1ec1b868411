"""`fleet roster` as a whole process, beside a plain `cat` and `ls` of the same files, and with drift."""

import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from adepts.workpad import texts
from benchmarks import compare, timed
from fleet.home import fleet_program
from tests.support import SAMPLES
from tests.support.documents import git, repository

PLAIN_READING = "cat adepts/*/CLAUDE.md; ls adepts/*/ adepts/*/journal/"


def run(*command, folder, times=9):
    return timed(
        lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True), times
    )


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
        ours = run(fleet_program(), "roster", ".", "--no-drift", folder=folder)
    compare(f"{count} domains", ours, floor, "0.2 s for 200, linear")


def repository_with_domains(folder, count):
    """Each domain has ten files, and was verified at a commit of its own, among 5 for each domain."""
    repository(folder)
    script = []
    for number in range(5 * count):
        names = "abcdefghij" if number < count else "ab"
        script.append(
            f"commit refs/heads/main\ncommitter A <a@b.c> {2 * 10**9 + number} +0000\ndata 5\nStep."
        )
        if not number:
            script.append("from refs/heads/main^0")
        for name in names:
            path = f"src/area-{number % (count if number < count else count // 2)}/{name}.py"
            script.append(f"M 644 inline {path}\ndata <<END\n{number}\nEND")
    stream = "\n".join([*script, ""]).encode()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream, check=True)
    git(folder, "reset", "--hard")
    commits = git(folder, "log", "--format=%h").split()
    for number in range(count):
        domain = folder / f"docs/workpad/adepts/domain-{number}"
        add_domain(domain)
        index = texts.index_text(
            "Area", "An area.", [f"src/area-{number}/"], [], texts.STARTER_READING
        )
        (domain / "CLAUDE.md").write_text(index)
        (domain / "handoff.md").write_text(
            texts.handoff_text("Area", {"verified-at": commits[4 * number]})
        )
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Found the domains")
    time.sleep(1)  # or git distrusts its index, and reads every file that is as new
    git(folder, "status")
    return folder


def measure_drift(count):
    with tempfile.TemporaryDirectory() as temporary:
        folder = repository_with_domains(Path(temporary), count)
        roster = (fleet_program(), "roster")
        printed = subprocess.check_output(roster, cwd=folder, text=True)
        assert printed.count("drifted since") + printed.count("no drift since") == count
        pairs = [
            [run(*roster, *flags, folder=folder, times=1) for flags in ([], ["--no-drift"])]
            for _ in range(15)
        ]
    medians = map(statistics.median, zip(*pairs, strict=True))
    compare(f"{count} domains with drift, against none", *medians, "at most 2")


if __name__ == "__main__":
    measure_drift(200)
    measure(200)
    measure(2000)
