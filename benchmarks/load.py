"""A send under load, beside the same at rest. Under tests.support.stack, on PostgreSQL and Redis."""

import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial

import psutil

from benchmarks import compare, cpu_percent, family
from benchmarks.crowd import Crowd
from benchmarks.pages import OpenPages
from fleet.client.http import Api
from tests.support import ROOT
from tests.support.documents import snapshot
from tests.support.panes import Fake, lines_of
from tests.support.service import Service

AGENTS = 1000
PANES = 200
BOARDS = 20
SNAPSHOTS_A_SECOND = 50
REPORT_SECONDS = 30


def send_latency(agent, label, times=15):
    """From the call until the send's receipt says that Enter is being pressed."""
    samples = []
    for number in range(times):
        start = time.time()
        send = agent.send(f"{label} {number}")
        time.sleep(1.7)
        steps = agent.service.send_is(send, "delivered", seconds=120)["steps"]
        entering = next(step for step in steps if step["what"] == "entering")
        samples.append(1000 * (datetime.fromisoformat(entering["created_at"]).timestamp() - start))
    return statistics.median(samples)


class Traffic:
    """Calls at a fixed rate from a few threads, until the block ends."""

    def __init__(self):
        self.stop, self.counts, self.threads = threading.Event(), Counter(), []

    def add(self, name, a_second, threads, call):
        def run(offset):
            number, start = offset, time.monotonic()
            while not self.stop.wait(max(0, start + number / a_second - time.monotonic())):
                try:
                    call(number)
                    self.counts[name] += 1
                except Exception as error:
                    self.counts[
                        f"{name} failed: {getattr(error, 'code', type(error).__name__)}"
                    ] += 1
                number += threads

        self.threads += [
            threading.Thread(target=run, args=[n], daemon=True) for n in range(threads)
        ]

    def __enter__(self):
        self.start = time.monotonic()
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.seconds = time.monotonic() - self.start
        self.stop.set()
        for thread in self.threads:
            thread.join()


def traffic_of(service):
    """Agents without panes, which report and post snapshots over HTTP."""
    bodies = ({"name": f"agent-{n}", "runtime": "manual"} for n in range(AGENTS - PANES))
    fleet = [Api(service.url, service.api.post("/agents", body)["token"]) for body in bodies]
    text = snapshot(s2="- A line about `cart.py` and its state.\n" * 100).encode()

    def report(number):
        fleet[number % len(fleet)].post("/events", {"event": "turn-end"})

    def post_snapshot(number):
        fleet[number % len(fleet)].post("/snapshots", text)

    traffic = Traffic()
    traffic.add("reports", len(fleet) / REPORT_SECONDS, 4, report)
    traffic.add("snapshots", SNAPSHOTS_A_SECOND, 4, post_snapshot)
    return traffic


def lag(service):
    """A line's time is cut to the second, which adds up to one."""
    time.sleep(5)
    script = (
        "from handoffs.models import Entry; from statistics import median;"
        "lags = [(e.stored_at - e.at).total_seconds() for e in Entry.objects.only('at', 'stored_at')];"
        "print(f'median {median(lags):.1f}, longest {max(lags):.1f}, over {len(lags)} lines')"
    )
    command = [sys.executable, ROOT / "manage.py", "shell", "-v", "0", "-c", script]
    written = sum(len(lines_of(path)) for path in service.folder.glob("crowd/*.jsonl"))
    return f"{subprocess.check_output(command, env=service.env, text=True).strip()} of {written}"


if __name__ == "__main__":
    with Service() as service:
        sender = Fake(service)
        idle = send_latency(sender, "idle")
        crowd = Crowd(service)
        crowd.start(["turns"] * PANES)
        crowd.bind()
        traffic = traffic_of(service)
        boards = OpenPages(service)
        boards.open("/", BOARDS)
        crowd.begin_turns()
        print("measuring", flush=True)
        with traffic:
            each_alone = [[process] for process in [*family(service), psutil.Process()]]
            costs = ThreadPoolExecutor().map(partial(cpu_percent, seconds=30), each_alone)
            loaded = send_latency(sender, "loaded")
        print("processor, by process:", [f"{cost:.0f}%" for cost in costs])
        counts = traffic.counts + boards.counts
        print({name: f"{count / traffic.seconds:.1f} a second" for name, count in counts.items()})
        print(f"transcripts, in seconds from a line's time until it is stored: {lag(service)}")
        compare("send under load", loaded, idle, "at most 2")
