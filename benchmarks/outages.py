"""Snapshots and sends under load while each part fails in turn. Needs root, to mount a small disk."""

import os
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import redis

from benchmarks.kills import audit, drained, settle
from benchmarks.load import Traffic
from tests.support import stack, until
from tests.support.documents import snapshot
from tests.support.panes import Fake
from tests.support.service import Service


def restart(service, name):
    service.stop(name)
    time.sleep(1)
    service.start(name)


def bounce(server):
    server.stop()
    time.sleep(3)
    server.start()


def fill(disk, database):
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    time.sleep(6)
    (disk / "filler").unlink()
    with suppress(subprocess.CalledProcessError):  # PostgreSQL stops if it cannot write its log
        database.start()


def run(disk):
    with (
        stack.servers(disk) as (database, broker),
        Service(up=False, DATABASE_URL=database.url, REDIS_URL=broker.url) as service,
    ):
        first = Fake(service)
        agents, acknowledged = [first, *(Fake(service, socket=first.socket) for _ in range(9))], {}

        def post(number):
            text = snapshot(big_picture=f"Number {number}.", s2=os.urandom(2000).hex()).encode()
            acknowledged[agents[number % 10].api.post("/snapshots", text)["id"]] = text

        traffic = Traffic()
        traffic.add("snapshots", 10, 3, post)
        traffic.add("sends", 3, 1, lambda number: agents[number % 10].send(f"text {number:04}."))
        with traffic:
            for fault in [
                lambda: restart(service, "serve"),
                lambda: restart(service, "worker"),
                lambda: bounce(database),
                lambda: redis.Redis.from_url(broker.url).flushall(),
                lambda: bounce(broker),
                lambda: fill(disk, database),
            ]:
                time.sleep(5)
                fault()
            time.sleep(5)
        seen = Counter()
        until(
            lambda: settle(service, agents, seen) or drained(service),
            120,
            lambda: service.log()[-3000:],
        )
        assert all(
            service.api.raw(f"/snapshots/{pk}/raw") == text for pk, text in acknowledged.items()
        )
        assert "Number" not in service.log()
        assert "Internal Server Error" not in service.log()
        print(f"{dict(traffic.counts)}\nall {len(acknowledged)} acknowledged snapshots are whole")
        print(
            f"sends, none twice: {audit(agents, list(service.api.every('/sends')))}; needed an operator: {dict(seen)}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=150m,mode=777", "fleet", folder], check=True
        )
        try:
            run(Path(folder))
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)
