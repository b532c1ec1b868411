"""What one event costs each part in processor time, and so how many agents each can serve.

An event is one hook with its share of all that follows: a line of transcript, the pane and git.
These agents never rest. Each makes a tool call every 2 s, which is about one event a second.
"""

import time
from contextlib import suppress

import psutil

from benchmarks import family, print_table
from benchmarks.crowd import Crowd
from tests.support import stack
from tests.support.service import Service

AGENTS = 20
RESTING_SECONDS = 10
WORKING_SECONDS = 25  # a whole turn


def seconds_used(processes):
    """With the children that each has waited for: tmux, git, and connections that have ended."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def cores_used(parts, seconds):
    before = {name: seconds_used(processes()) for name, processes in parts.items()}
    time.sleep(seconds)
    return {name: (seconds_used(parts[name]()) - before[name]) / seconds for name in parts}


def measure(label, service, others):
    parts = {
        "worker": lambda: family(service, "worker")[:1],
        "web": lambda: family(service, "serve"),
    }
    parts |= others
    crowd = Crowd(service)
    crowd.start(["tools"] * AGENTS)
    crowd.bind()
    time.sleep(5)
    resting = cores_used(parts, RESTING_SECONDS)
    crowd.begin_turns()
    time.sleep(8)
    before = crowd.events_so_far()
    working = cores_used(parts, WORKING_SECONDS)
    rate = (crowd.events_so_far() - before) / WORKING_SECONDS

    rows = []
    for name in parts:
        cost = max(working[name] - resting[name], 0) / rate
        most = f"{(1 - resting[name]) / cost:,.0f}" if cost else "any number"
        rows.append((name, f"{1000 * cost:.1f} ms", f"{resting[name]:.1%}", most))
    print_table([label, "For an event", "Of a core at rest", "Events a second on a core"], rows)
    stored = sum(1 for _ in service.api.every("/transcripts"))
    print(f"{AGENTS} agents made {rate:.1f} events a second, and {stored:,} entries were stored")
    assert "Traceback" not in service.log(), service.log()[-5000:]


if __name__ == "__main__":
    with Service(up=False) as service:
        measure("SQLite", service, {})
    with (
        stack.servers() as (database, broker),
        Service(up=False, DATABASE_URL=database.url, REDIS_URL=broker.url) as service,
    ):
        pid = (database.folder / "data/postmaster.pid").read_text().split()[0]
        postgres = psutil.Process(int(pid))
        servers = {
            "PostgreSQL": lambda: [postgres, *postgres.children()],
            "Redis": lambda: [psutil.Process(broker.process.pid)],
        }
        measure("PostgreSQL and Redis", service, servers)
        worker = psutil.Process(service.processes["worker"].pid)
        held = [each for each in worker.net_connections() if each.raddr[1:] == (database.port,)]
        print(f"The worker holds {len(held)} connections to PostgreSQL")
