"""Ordinary turns, handoffs and deliberate quits. Nothing is wrong, so no episode may open."""

import random
import time
from collections import Counter
from functools import partial

from benchmarks import print_table
from tests.support import until
from tests.support.night import agents_at_work
from tests.support.night_agents import each_at_once
from tests.support.night_keepers import FleetHandoffs

NOTICED_WITHIN = 15  # seconds that a false episode is given to open
QUOTED_LIMIT = "You've hit your usage limit. Try again at 6:55 AM. API Error: 500"


def typed_turn(agent):
    agent.prompt("go on.")


def sent_turn(agent):
    agent.say(f"Step {next(agent.steps)}, by a send.")


def long_turn(agent):
    agent.prompt("SLOW 4")


def turn_with_a_tool(agent):
    mark = len(agent.model.calls)
    agent.prompt(agent.tool_call())
    agent.await_call(mark, lambda call: call.kind == "tool_result")


def answer_that_quotes_a_limit(agent):
    agent.prompt(f"SAY {QUOTED_LIMIT}")


def interrupted_turn(agent):
    agent.prompt("SLOW 60")
    time.sleep(1.5)  # before its first words, Claude Code would put the prompt back as a draft
    agent.keys("Escape")


def hand_off(action, agent):
    agent.prompt("go on.")
    agent.service.handoff_is(agent.request(action), "done", seconds=90)


def quit_by_command(agent):
    agent.type_to_quit("/exit")
    launch_after_a_while(agent)


def quit_by_key(key, agent):
    def has_quit():
        agent.keys(key)
        time.sleep(0.4)
        return not agent.process()

    process = agent.process()
    agent.keys(key)
    time.sleep(0.4)
    if process.is_running():
        until(has_quit, 30, agent.screen)
    launch_after_a_while(agent)


def launch_after_a_while(agent):
    time.sleep(NOTICED_WITHIN)
    if agent.service.api.get(f"/agents/{agent.name}")["state"] not in ("exited", "gone"):
        return  # it was taken for a crash and revived, which the count of episodes will show
    place = {"name": agent.name, "worktree": str(agent.worktree), "socket": str(agent.socket)}
    agent.service.api.post("/launches", place | agent.launch_settings())
    agent.refresh_pane()
    agent.say(f"Step {next(agent.steps)}, after a quit.")


EVENTS = {  # and how often each comes
    "typed turn": (typed_turn, 5),
    "sent turn": (sent_turn, 5),
    "long turn": (long_turn, 2),
    "turn with a tool": (turn_with_a_tool, 3),
    "answer that quotes a limit": (answer_that_quotes_a_limit, 1),
    "turn interrupted by Esc": (interrupted_turn, 1),
    "compact handoff": (partial(hand_off, "compact"), 2),
    "clear handoff": (partial(hand_off, "clear"), 2),
    "restart handoff": (partial(hand_off, "restart"), 2),
    "quit by /exit": (quit_by_command, 1),
    "quit by Ctrl-D": (partial(quit_by_key, "C-d"), 1),
    "quit by Ctrl-C": (partial(quit_by_key, "C-c"), 1),
}


def dealt(seed, count):
    chance = random.Random(seed)
    weights = [weight for _, weight in EVENTS.values()]
    labels = [*EVENTS, *chance.choices(list(EVENTS), weights, k=count)][:count]
    chance.shuffle(labels)
    return labels


def run(seed, count):
    keeper = FleetHandoffs()
    done = Counter()

    def live_through(agent, labels):
        for label in labels:
            keeper.settle(agent)
            happen, _ = EVENTS[label]
            happen(agent)
            done[label, agent.runtime] += 1
            print(time.strftime("%H:%M:%S"), f"{agent.name} ({agent.runtime}): {label}", flush=True)

    labels = dealt(seed, count)
    with agents_at_work(keeper) as agents:
        shares = [labels[number :: len(agents)] for number in range(len(agents))]
        each_at_once(live_through, agents, shares)
        time.sleep(NOTICED_WITHIN)
        episodes = list(keeper.service.api.every("/attention", all=True))

    rows = [[label, done[label, "claude"], done[label, "codex"]] for label in EVENTS]
    print_table(["Event", "Claude Code", "Codex"], rows)
    for episode in episodes:
        print(episode)
    print(f"Episodes in {done.total()} events: {len(episodes)} (target 0). Seed {seed}.")
