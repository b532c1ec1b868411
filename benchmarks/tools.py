"""A tool call of the real Claude Code under our hooks, with gates on, beside hooks that do nothing.

A call runs from the mock model's request for it until the mock has its result.
"""

import json
import statistics
import time

from benchmarks import compare
from fleet.terminal import runtimes
from tests.support import until
from tests.support.panes import Real
from tests.support.service import Service

ROUNDS = 40
WARM_UP = 3
ALLOW = "--arg=--allowedTools=Bash"


def tool_call(agent, number):
    agent.type(f"RUN echo call-{number}.")
    time.sleep(1)  # reading the log sooner would compete for the processor
    results = until(lambda: agent.requests("tool_result")[number:], 30, agent.screen)
    return 1000 * (results[0]["time"] - agent.turn_with(f"call-{number}.")["time"])


def add_gates(service, agent):
    order = {"agent": agent.name, "text": "No deploys and no force pushes.", "tag": "hard"}
    gates = f"/directives/{service.api.post('/directives', order)['id']}/gates"
    service.api.post(gates, {"pattern": "make deploy"})
    service.api.post(gates, {"pattern": "push.*(-f|--force)", "regex": True})


if __name__ == "__main__":
    nothing = [{"hooks": [{"type": "command", "command": "true"}]}]
    idle_hooks = {"hooks": dict.fromkeys(runtimes.get("claude").events, nothing)}
    with Service() as service:
        ours = Real(service, "claude", ALLOW)
        add_gates(service, ours)
        bare = Real(
            service, "claude", ALLOW, "--settings", json.dumps(idle_hooks), hooks=False, bind=False
        )
        pairs = [(tool_call(ours, n), tool_call(bare, n)) for n in range(WARM_UP + ROUNDS)]
        medians = map(statistics.median, zip(*pairs[WARM_UP:], strict=True))
        compare("a tool call", *medians, "at most 1.3")
