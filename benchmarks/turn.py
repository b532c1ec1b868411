"""The processor time that a turn with one tool call costs the service, beside Claude Code's own.

Each side is charged for what it spends while turns are taken, less what it spends at rest in as
long a time. The service is all of its processes, with the tmux clients and git that they run.
"""

import time

import psutil

from benchmarks import compare, family
from benchmarks.tools import ALLOW, add_gates
from tests.support import until
from tests.support.panes import Real
from tests.support.service import Service

TURNS = 20
WARM_UP = 3
TURN_SECONDS = 3  # time enough for the transcript, the fallback and git to follow


def take_turns(agent, numbers):
    for number in numbers:
        agent.type(f"RUN echo call-{number}.")
        time.sleep(TURN_SECONDS)
        until(lambda: agent.requests("tool_result")[number:], 30, agent.screen)  # noqa: B023


def spent(service, agent):
    """In milliseconds: the service, the CLI, and what the CLI has run, which our hooks are among."""
    pane = psutil.Process(int(agent.tmux("display", "-p", "-t", agent.pane, "#{pane_pid}")))
    cli = [process.cpu_times() for process in (pane, *pane.children(recursive=True))]
    ours = sum(sum(process.cpu_times()[:4]) for process in family(service))
    seconds = ours, sum(sum(each[:2]) for each in cli), sum(sum(each[2:4]) for each in cli)
    return [1000 * each for each in seconds]


if __name__ == "__main__":
    with Service() as service:
        agent = Real(service, "claude", ALLOW)
        add_gates(service, agent)
        take_turns(agent, range(WARM_UP))
        began, before = time.monotonic(), spent(service, agent)
        take_turns(agent, range(WARM_UP, WARM_UP + TURNS))
        seconds, between = time.monotonic() - began, spent(service, agent)
        time.sleep(seconds)
        ours, cli, commands = (
            ((middle - first) - (last - middle)) / TURNS
            for first, middle, last in zip(before, between, spent(service, agent), strict=True)
        )
        compare("a turn", ours, cli, "at most 0.25")
        print(f"besides, the hooks' shells and the tool's own took {commands:.1f} ms")
