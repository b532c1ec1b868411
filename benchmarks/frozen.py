"""Sends on one socket, while another socket's tmux server is frozen with 50 sends waiting on it."""

import statistics
import time

from benchmarks import compare
from tests.support.freezing import frozen_tmux_of
from tests.support.panes import Fake
from tests.support.service import Service

FROZEN_AGENTS = 25
WAITING_SENDS = 50
ROUNDS = 30


def latency(agent):
    """Milliseconds from the HTTP call until the agent has the text."""
    agent.idle()
    time.sleep(0.3)  # each round starts from a pane that has finished drawing
    before = len(agent.submitted())
    start = time.perf_counter()
    send = agent.send(f"text {before}.")
    while len(agent.submitted()) == before:
        time.sleep(0.002)
    elapsed = 1000 * (time.perf_counter() - start)
    agent.service.send_is(send, "delivered")
    return elapsed


def latencies(agent):
    return [latency(agent) for _ in range(ROUNDS)]


if __name__ == "__main__":
    with Service() as service:
        healthy = Fake(service, hooks=True)
        first = Fake(service)
        frozen = [first, *(Fake(service, socket=first.socket) for _ in range(FROZEN_AGENTS - 1))]
        latency(healthy)  # warms the worker
        usual = latencies(healthy)
        with frozen_tmux_of(first):
            waiting = [frozen[n % FROZEN_AGENTS].send(f"text {n}.") for n in range(WAITING_SENDS)]
            meanwhile = latencies(healthy)
        for send in waiting:
            service.send_is(send, "delivered", seconds=120)
        compare("median", statistics.median(meanwhile), statistics.median(usual), "at most 1.5")
        compare("slowest", max(meanwhile), max(usual), "none")
        print(f"after the thaw, all {WAITING_SENDS} waiting sends were delivered")
