"""The service idle, watching 200 panes, and under load. Under tests.support.stack, at scale."""

import os
import re
import statistics
import threading
import time
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial

import psutil

from benchmarks import compare, cpu_percent
from fleet.client.http import Api
from tests.support.documents import snapshot
from tests.support.panes import Fake
from tests.support.service import Service

AGENTS, PANES, BOARDS, SNAPSHOTS_A_SECOND, REPORT_SECONDS = 1000, 200, 20, 50, 30


def family(service):
    top = psutil.Process(service.processes["up"].pid)
    return [top, *top.children(recursive=True)]


def send_latency(agent, label, times=30):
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


def board_poller(service):
    browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
    page = browser.open(service.fleet("login").strip()).read().decode()
    polled = re.findall(r'hx-get="([^"]+)" hx-trigger="[^"]*every (\d+)s', page)

    def poll(number):
        for path, seconds in polled:
            if number // BOARDS % (int(seconds) // 2) == 0:
                browser.open(
                    urllib.request.Request(service.url + path, headers={"HX-Request": "true"})
                ).read()

    return poll


if __name__ == "__main__":
    with Service(FLEET_WEB_PROCESSES=os.environ.get("FLEET_WEB_PROCESSES", 2)) as service:
        time.sleep(3)
        memory = sum(process.memory_full_info().pss for process in family(service)) / 1e6
        print(
            f"idle: {cpu_percent(family(service), 15):.1f}% of a core, {memory:.0f} MB", flush=True
        )
        first = Fake(service)
        idle = send_latency(first, "idle")
        panes = [
            Fake(service, socket=first.socket, worktree=first.worktree) for _ in range(PANES - 1)
        ]
        server = psutil.Process(int(first.tmux("display", "-p", "#{pid}")))
        watching = cpu_percent([*family(service), server], 15)
        delays = []
        for pane in panes[:10]:
            start = time.monotonic()
            pane.keys("x")
            while service.api.get(f"/agents/{pane.name}")["state"] != "draft":
                time.sleep(0.03)
            delays.append(time.monotonic() - start)
        print(
            f"watching {PANES} panes: {watching:.1f}% of a core, a change shown within {max(delays):.2f} s",
            flush=True,
        )

        bodies = ({"name": f"agent-{n}", "runtime": "manual"} for n in range(AGENTS))
        fleet = [Api(service.url, service.api.post("/agents", body)["token"]) for body in bodies]
        text, traffic = (
            snapshot(s2="- A line about `cart.py` and its state.\n" * 100).encode(),
            Traffic(),
        )
        report = {"event": "turn-end"}
        traffic.add(
            "reports",
            AGENTS / REPORT_SECONDS,
            4,
            lambda n: fleet[n % AGENTS].post("/events", report),
        )
        traffic.add(
            "snapshots", SNAPSHOTS_A_SECOND, 4, lambda n: fleet[n % AGENTS].post("/snapshots", text)
        )
        traffic.add("board refreshes", BOARDS / 2, 4, board_poller(service))
        with traffic:
            costs = ThreadPoolExecutor().map(
                partial(cpu_percent, seconds=15),
                [[p] for p in [*family(service), psutil.Process()]],
            )
            loaded = send_latency(first, "loaded")
        print("processor, by process:", [f"{cost:.0f}%" for cost in costs])
        print(
            {
                name: f"{count / traffic.seconds:.1f} a second"
                for name, count in traffic.counts.items()
            }
        )
        compare("send under load", loaded, idle, "at most 2")
