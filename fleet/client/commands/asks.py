"""Asking an agent and waiting for it, as an operator or as its lead."""

import sys

from fleet.client.calling import call, report
from fleet.client.commands import EXIT_NEEDS_SOMEONE, EXIT_STILL_WAITING, timeout_arg
from fleet.client.http import Api
from fleet.client.output import Options, show
from fleet.client.parser import command
from fleet.client.waiting import TIMEOUT, Wait
from fleet.text import inert


@command("ask", timeout_arg(600))
def ask(options: Options) -> int | None:
    """Send a prompt, wait for the end of its turn, and print the answer.

    Exits 0 with an answer, 3 if the agent needs attention, 5 if the time is up, and 1 if no answer
    will come. After 3 or 5 the ask stays open: `fleet asks show ID` has its answer later.
    """
    return asks_show(options)


@command("asks show", timeout_arg(0))
def asks_show(options: Options) -> int:
    """Print an ask's answer, or go on waiting for it. It exits as `fleet ask` does."""
    wait = Wait(Api(), options.timeout)
    ask = call(options, wait.api)
    how_to_go_on = f"The ask stays open. For its answer: fleet asks show {ask['id']} --timeout 60"
    try:
        ask = wait.for_answer(ask)
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(how_to_go_on)
        raise
    if options.json or ask["answer"] is not None:
        show(options, ask, text=ask["answer"])
        sys.stdout.flush()
    if ask["answer"] is None:
        why = f"{ask['agent']} will not answer ask {ask['id']}. {ask['detail']}"
        if ask["state"] == "open":
            why = f"{ask['detail']} {how_to_go_on}"
        print(f"fleet: {inert(why)} ({ask['reason']})", file=sys.stderr)
    wait.give_receipt(ask)
    if ask["state"] != "open":
        return 0 if ask["state"] == "answered" else 1
    return EXIT_STILL_WAITING if ask["reason"] == TIMEOUT else EXIT_NEEDS_SOMEONE


@command("wait", timeout_arg(600))
def wait(options: Options) -> int:
    """Wait until each of these agents is idle or needs attention.

    Exits 0 if all are idle, 5 if one still works when the time is up, and else 3.
    """
    found = Wait(Api(), options.timeout).for_agents(options.agent)
    report(options, found)
    standings = {agent["standing"] for agent in found["items"]}
    if "working" in standings:
        return EXIT_STILL_WAITING
    return EXIT_NEEDS_SOMEONE if "attention" in standings else 0
