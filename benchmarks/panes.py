"""The service at rest, and then watching 1,000 panes of which a tenth are streaming."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks import cpu_percent, family
from benchmarks.crowd import Crowd
from tests.support.service import Service

PANES = int(sys.argv[1]) if sys.argv[1:] else 1000
SECONDS = 30


def costs(*groups):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(partial(cpu_percent, seconds=SECONDS), groups))


def seconds_until_seen(crowd, name):
    start = time.monotonic()
    crowd.tmux("send-keys", "-t", crowd.panes[name], "x")
    while crowd.service.api.get(f"/agents/{name}")["state"] != "busy":
        time.sleep(0.03)
    return time.monotonic() - start


if __name__ == "__main__":
    with Service() as service:
        time.sleep(3)
        [resting] = costs(family(service))
        memory = sum(process.memory_full_info().pss for process in family(service)) / 1e6
        print(f"at rest: {resting:.1f}% of a core, {memory:.0f} MB", flush=True)

        crowd = Crowd(service)
        crowd.start("busy" if number % 10 == 9 else "idle" for number in range(PANES))
        unwatched = cpu_percent([crowd.server()], 10)
        crowd.bind()
        time.sleep(10)
        print("measuring", flush=True)
        ours, tmux = costs(family(service), [crowd.server()])
        print(
            f"watching {PANES} panes: {ours + max(0, tmux - unwatched):.1f}% of a core. The service takes "
            f"{ours:.1f}%, and tmux {tmux:.1f}% against {unwatched:.1f}% unwatched"
        )
        slowest = max(seconds_until_seen(crowd, name) for name in list(crowd.panes)[:9])
        print(f"a change is in the API within {slowest:.2f} s")
