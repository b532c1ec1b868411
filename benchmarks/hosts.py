"""Four workers as four hosts, on PostgreSQL and Redis. One is lost, and returns."""

import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks import compare
from benchmarks.crowd import Crowd
from benchmarks.kills import audit
from benchmarks.load import send_latency
from tests.support import stack, until
from tests.support.panes import Fake
from tests.support.service import Service

HOSTS = ["north", "east", "south", "west"]
AGENTS_ON_A_HOST = 15  # on two cores, more would measure the wait for a processor


def env_of(service, host):
    return {"FLEET_HOST": host, "FLEET_HOME": str(service.folder / f"{host}-home")}


def start_worker(service, host):
    def has_arrived():
        checks = service.api.get("/doctor")["items"]
        return any(check["ok"] and check["subject"] == f"worker on {host}" for check in checks)

    service.start(f"worker-{host}", **env_of(service, host))
    until(has_arrived, 60, service.log)


def blind(service):
    """Without the senders, which have no hooks and are blind for that."""
    episodes = service.api.every("/attention")
    names = {each["agent"] for each in episodes if each["kind"] == "blind"}
    return {name for name in names if name.startswith(tuple(HOSTS))}


def lose_one(service, senders, crowds):
    lost, near, *_ = senders
    before = send_latency(near, "before", 8)
    service.stop(f"worker-{HOSTS[0]}")
    start = time.monotonic()
    waiting = [lost.send(f"text {number:02}.") for number in range(10)]
    with ThreadPoolExecutor() as pool:
        during = pool.submit(send_latency, near, "during", 8)
        until(lambda: blind(service) == set(crowds[0].panes), 60)
        print(
            f"its agents, and no others, are shown as blind after {time.monotonic() - start:.0f} s"
        )
    compare("a send on another host meanwhile", during.result(), before, "about 1")

    start = time.monotonic()
    start_worker(service, HOSTS[0])
    sends = [service.send_is(send, "delivered", seconds=90) for send in waiting]
    print(
        f"{time.monotonic() - start:.0f} s after its start, once and in order: {audit([lost], sends)}"
    )
    until(lambda: not blind(service), 90, lambda: str(blind(service)))
    print(f"no agent is blind after {time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    with (
        stack.servers() as (database, broker),
        Service(up=False, DATABASE_URL=database.url, REDIS_URL=broker.url) as service,
    ):
        service.stop("worker")
        crowds = [Crowd(service, host, env_of(service, host)) for host in HOSTS]
        for crowd in crowds:
            start_worker(service, crowd.name)
            crowd.start(["turns"] * AGENTS_ON_A_HOST)
            crowd.bind()
        senders = [Fake(service, host=host) for host in HOSTS[:2]]
        for crowd in crowds:
            crowd.begin_turns()
        lose_one(service, senders, crowds)
        assert "Traceback" not in service.log(), service.log()[-5000:]
