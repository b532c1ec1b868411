"""Do compactions that nobody planned get their whole briefing, on a busy host and in an outage?

Each real CLI has a snapshot of 40 KB and a directive, and compacts by itself over and over. A
briefing is whole if the model's next request holds every line of both.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.support.documents import long_snapshot
from tests.support.panes import Real
from tests.support.service import Service
from tests.support.unplanned import compact_unplanned, missing_lines

BUSY_PROCESSES = 15
UNDER_LOAD = 25  # for each CLI
IN_OUTAGE = 10
DIRECTIVE = "Never deploy on Friday."
SNAPSHOT = long_snapshot("", 40, "The last line says marzipan.")


@contextmanager
def busy_host():
    spin = [sys.executable, "-c", "while True: pass"]
    # Linux may share the processor by session, and then those of one session count as one.
    spinning = [subprocess.Popen(spin, start_new_session=True) for _ in range(BUSY_PROCESSES)]
    try:
        yield
    finally:
        for process in spinning:
            process.kill()
            process.wait()


def whole_briefings(agent, numbers):
    contexts = (compact_unplanned(agent, number) for number in numbers)
    return sum(not missing_lines(SNAPSHOT + DIRECTIVE, context) for context in contexts)


def report(label, agents, numbers):
    with ThreadPoolExecutor() as pool:
        counts = list(pool.map(lambda agent: whole_briefings(agent, numbers), agents))
    for agent, whole in zip(agents, counts, strict=True):
        load = f"load {os.getloadavg()[0]:.0f}"
        print(f"{agent.runtime}, {label} ({load}): {whole} of {len(numbers)} whole", flush=True)


if __name__ == "__main__":
    with Service(up=False) as service:
        agents = [Real(service, runtime) for runtime in ("claude", "codex")]
        for agent in agents:
            agent.api.post("/snapshots", SNAPSHOT.encode())
            agent.api.post("/directives", {"text": DIRECTIVE, "tag": "hard"})
        with busy_host():
            report("on a busy host", agents, range(UNDER_LOAD))
        service.stop("serve")
        report("with the web server stopped", agents, range(100, 100 + IN_OUTAGE))
