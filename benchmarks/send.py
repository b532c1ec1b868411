"""From the HTTP call until the mock model has the prompt, beside a bare paste and Enter."""

import statistics
import time

from benchmarks import compare
from fleet.terminal.tmux import Tmux
from tests.support.panes import Real
from tests.support.service import Service

ROUNDS = 25


def bare_send(agent, text):
    tmux = Tmux(str(agent.socket))
    tmux.call("set-buffer", text, ";", "paste-buffer", "-p", "-d", "-t", agent.pane)
    tmux.call("send-keys", "-t", agent.pane, "Enter")


def latency(agent, send, text):
    agent.shows("ready")
    time.sleep(0.5)  # both sides start from a pane that has finished drawing
    start = time.time()
    send(text)
    time.sleep(0.5)  # reading the log sooner would compete for the processor
    return 1000 * (agent.turn_with(text)["time"] - start)


if __name__ == "__main__":
    with Service() as service:
        for runtime in ("claude", "codex"):
            ours, bare = Real(service, runtime), Real(service, runtime, hooks=False, bind=False)
            pairs = [
                (
                    latency(ours, ours.send, f"prompt {n}."),
                    latency(bare, lambda t, a=bare: bare_send(a, t), f"prompt {n}."),
                )
                for n in range(ROUNDS + 2)
            ][2:]
            compare(runtime, *map(statistics.median, zip(*pairs, strict=True)), "at most 2.5")
            for agent in (ours, bare):
                service.end_tmux(agent.socket)
