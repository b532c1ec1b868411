"""The seconds from when each kind of attention holds, until the agent's record shows it.

Each function brings its kind about on a real CLI, and returns the time from which it held.
"""

import time
from contextlib import closing, suppress

from benchmarks import print_table
from fleet.client.http import Api
from tests.support import until
from tests.support.documents import repository, snapshot
from tests.support.night_agents import NightAgent, Part, each_at_once
from tests.support.service import Service

RUNTIMES = ("claude", "codex")
STALLED_SECONDS = 20
TARGET_SECONDS = 15


def dialog(agent):
    return agent.prompt(f"RUN touch {agent.proof_of_an_answer}").at


def limit(agent):
    return agent.prompt("LIMIT 600").at


def error(agent):
    """From the first refusal, though the CLI tries once more."""
    return agent.prompt("ERROR 500").at


def crashed(agent):
    agent.prompt("SLOW 300")
    agent.process().kill()
    return time.time()


def gone(agent):
    agent.prompt("SLOW 300")
    agent.kill_tmux()
    return time.time()


def stalled(agent):
    return agent.prompt("THINK 300").at + STALLED_SECONDS


def blind(agent):
    """It was started with no hooks, which shows at its first turn."""
    agent.send("Go on.")
    return agent.await_call(0, lambda call: call.is_work).at


def question(agent):
    asked_at = time.time()
    text = snapshot(s5="- Which currency comes first?")
    Api(agent.service.url, agent.token).post("/snapshots", text.encode())
    return asked_at


def send(agent):
    """Somebody has left a draft in the composer."""
    agent.paste("half a thought")
    agent.shows("draft")
    sent_at = time.time()
    agent.send("Go on.")
    return sent_at


def handoff(agent):
    """The compaction fails."""
    agent.model.settings.compact_status = 400
    agent.request("compact")
    return agent.await_call(0, lambda call: call.kind == "compact").at


KINDS = {
    each.__name__: each
    for each in (dialog, limit, error, crashed, gone, stalled, blind, question, send, handoff)
}


def shown_for(agent):
    attention = agent.service.api.get(f"/agents/{agent.name}")["attention"]
    return attention["kind"] if attention else None


def measure(service, kind, runtime):
    name = f"{runtime}-{kind}"
    worktree = repository(service.folder / name)
    socket = service.folder / f"{name}.sock"
    with closing(NightAgent(service, Part(name, runtime, "Hello."), worktree, socket)) as agent:
        agent.start(hooks=kind != "blind")
        agent.join()
        if kind != "blind":
            agent.give_its_words()
            agent.idle()
        assert shown_for(agent) is None
        held_from = KINDS[kind](agent)
        result = seconds_until_shown(agent, kind, held_from)
        service.end_tmux(socket)
    print(f"{name}: {result}", flush=True)
    return result


def seconds_until_shown(agent, kind, held_from):
    with suppress(AssertionError):
        until(lambda: shown_for(agent) == kind, STALLED_SECONDS + 2 * TARGET_SECONDS)
        return f"{time.time() - held_from:.1f}"
    print(agent.service.api.get(f"/agents/{agent.name}"), agent.screen(), agent.service.log())
    return f"never (it shows {shown_for(agent)})"


def run(kinds=None):
    with Service(FLEET_STALLED_SECONDS=STALLED_SECONDS) as service:

        def row(kind):
            return [kind, *each_at_once(lambda runtime: measure(service, kind, runtime), RUNTIMES)]

        rows = [row(kind) for kind in kinds or KINDS]
    print_table(["Kind", "Claude Code, s", "Codex, s"], rows)
    print(f"The target is {TARGET_SECONDS} s. FLEET_STALLED_SECONDS={STALLED_SECONDS}.")
