"""A tool call of the real Claude Code in a covered file, among 200 domains, beside one with none."""

import json
import statistics
import time

from benchmarks import compare
from benchmarks.roster import repository_with_domains
from tests.support import until
from tests.support.documents import commit, repository
from tests.support.panes import Real
from tests.support.service import Service

ROUNDS = 30
WARM_UP = 2
FILE = "src/area-7/a.py"


def tool_call(agent, number):
    """From the mock model's request for it until the mock has its result."""
    arguments = {"file_path": str(agent.worktree / FILE), "limit": number + 1}
    agent.type(f"call-{number}. TOOL Read {json.dumps(arguments)}")
    time.sleep(0.7)  # reading the log sooner would compete for the processor
    results = until(lambda: agent.requests("tool_result")[number:], 30, agent.screen)
    return 1000 * (results[0]["time"] - agent.turn_with(f"call-{number}.")["time"])


if __name__ == "__main__":
    with Service() as service:
        plain = repository(service.folder / "plain")
        commit(plain, FILE)
        covered = repository_with_domains(service.folder / "covered", 200)
        agents = [Real(service, "claude", worktree=tree) for tree in (covered, plain)]
        pairs = [[tool_call(agent, n) for agent in agents] for n in range(WARM_UP + ROUNDS)]
        told = "\n".join(agents[0].requests("tool_result")[-1]["context"])
        assert told.count("belongs to the adept domain") == 1
        compare("the first touch", *pairs[0], "none")
        medians = map(statistics.median, zip(*pairs[WARM_UP:], strict=True))
        compare("a later tool call", *medians, "1, within the noise")
