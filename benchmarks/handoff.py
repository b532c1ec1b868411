"""From the end of a turn until the model has the resume prompt, beside a bare script.

The script's hooks only touch a file. It sends /compact when Stop has fired and the resume prompt
when PostCompact has, each as soon as the pane takes it. It verifies, archives and briefs nothing.
"""

import json
import statistics
import time
from pathlib import Path

from benchmarks import compare
from benchmarks.send import bare_send
from tests.support import until
from tests.support.documents import long_snapshot
from tests.support.panes import Real
from tests.support.service import Service

ROUNDS, THINK = 12, 1
RESUME = "Your briefing is in your context"


def measure(agent, number, between):
    """A turn ends a fixed time after the mock model gets it."""
    agent.type(f"THINK {THINK} turn {number}.")
    between()
    until(lambda: sum(RESUME in prompt for prompt in agent.prompts()) > number, 60, agent.screen)
    ended = agent.turn_with(f"turn {number}.")["time"] + THINK
    took = 1000 * (agent.turn_with(RESUME)["time"] - ended)
    time.sleep(1.5)
    return took


def through_the_service(agent, number):
    handoff = agent.begin()
    Path(handoff["path"]).write_text(long_snapshot(handoff["nonce"], 10, "The end."))
    return measure(agent, number, lambda: time.sleep(THINK + 2))


def by_script(agent, number):
    def script():
        for mark, text in (("Stop", "/compact"), ("PostCompact", RESUME)):
            while not (agent.worktree / mark).exists():
                time.sleep(0.005)
            while agent.runtime == "codex" and agent.reading().state != "ready":  # it drops them
                time.sleep(0.005)
            bare_send(agent, text)

    for mark in ("Stop", "PostCompact"):
        (agent.worktree / mark).unlink(missing_ok=True)
    return measure(agent, number, script)


if __name__ == "__main__":
    marks = {
        name: [{"hooks": [{"type": "command", "command": f"touch {name}"}]}]
        for name in ("Stop", "PostCompact")
    }
    with Service() as service:
        for runtime in ("claude", "codex"):
            ours = Real(service, runtime)
            bare = Real(
                service,
                runtime,
                "--settings",
                json.dumps({"hooks": marks}),
                hooks=False,
                bind=False,
            )
            pairs = [(through_the_service(ours, n), by_script(bare, n)) for n in range(ROUNDS + 1)][
                1:
            ]
            compare(runtime, *map(statistics.median, zip(*pairs, strict=True)), "at most 2.5")
            for agent in (ours, bare):
                service.end_tmux(agent.socket)
