"""A small backup, a start and a first start, beside a Python that imports the core of Django.

A start lasts until `fleet up` prints its link, and a first one has no state folder yet.
"""

import shutil
import signal
import statistics
import subprocess
import sys

from benchmarks import compare, timed
from tests.support.documents import snapshot
from tests.support.service import Service

ROUNDS = 7
SNAPSHOTS = 200
TARGETS = {"a small backup": 6, "a start": 8, "a first start": 14}


def start(service, home):
    def until_the_link():
        running.append(subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True))
        assert any("Sign in" in line for line in running[0].stdout)

    command = [service.program, "up", "--port", str(service.port)]
    env = service.env | {"FLEET_HOME": str(home)}
    running = []
    try:
        return timed(until_the_link)
    finally:
        running[0].send_signal(signal.SIGINT)
        running[0].communicate()


def take_round(service):
    bare = [sys.executable, "-c", "import django.db.models, django.http"]
    backup, new = service.folder / "backup", service.folder / "new"
    times = {
        "baseline": timed(lambda: subprocess.run(bare, env=service.env, check=True), 3),
        "a small backup": timed(lambda: service.fleet("backup", backup)),
        "a start": start(service, service.home),
        "a first start": start(service, new),
    }
    backup.unlink()
    shutil.rmtree(new)
    return times


if __name__ == "__main__":
    with Service() as service:
        service.api.post("/agents", {"name": "writer", "runtime": "manual"})
        for number in range(SNAPSHOTS):
            text = snapshot(big_picture=f"Step {number}.", s7="- It keeps whole cents.\n" * 200)
            service.api.post("/snapshots", text.encode(), agent="writer")
        service.stop("up", signal.SIGINT)
        rounds = [take_round(service) for _ in range(ROUNDS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    for name, target in TARGETS.items():
        compare(name, medians[name], medians["baseline"], f"at most {target}")
