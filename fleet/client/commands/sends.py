"""Prompting agents and waiting for them, and settling the sends and dialogs that need a person."""

import sys

from fleet.client.calling import call, report, words_for
from fleet.client.commands import (
    EXIT_NEEDS_SOMEONE,
    EXIT_STILL_WAITING,
    refuse_unknown_agent,
    timeout_arg,
)
from fleet.client.http import Api, Json
from fleet.client.output import Options, field_lines, history_line, show
from fleet.client.parser import command, flag, prints
from fleet.client.waiting import TIMEOUT, Wait
from fleet.text import inert

EXITS = {
    "delivered": 0,
    "held": EXIT_NEEDS_SOMEONE,
    "unconfirmed": 4,
    "queued": EXIT_STILL_WAITING,
    "sending": EXIT_STILL_WAITING,
}
STUCK = ("held", "unconfirmed")


def plain_screen(capture: str) -> str:
    from fleet.terminal.screen import Screen

    return "\n".join(Screen(capture).filled())


@command(
    "send",
    flag("--wait", "exit 0 delivered, 3 held, 4 unconfirmed, 5 still waiting, 1 otherwise"),
    timeout_arg(60),
)
def send(options: Options) -> int:
    wait = Wait(Api(), options.timeout)
    found = call(options, wait.api)
    if options.wait:
        found = wait.for_send(found)
    report(options, found)
    return EXITS.get(found["state"], 1) if options.wait else 0


@command("sends list", flag("--all", "the latest of any state, not only the stuck ones"))
def sends_list(options: Options) -> None:
    """List the sends that need a person."""
    found = call(options, stuck=not options.all)
    if not found["items"]:
        refuse_unknown_agent(Api(), options.agent)
    report(options, found, "Nothing has been sent." if options.all and not found["items"] else None)


@command("sends show")
def sends_show(options: Options) -> None:
    """Show a send's receipt and, if it is stuck, the screen."""
    api = Api()
    found = call(options, api)
    lines = [words_for(options, found), "history:", *map(step_line, found["steps"])]
    if found["state"] in STUCK:
        pane = api.get(f"/agents/{found['agent']}/screen")
        found |= {"screen": pane["screen"], "capture": pane["capture"]}
        lines += [f"screen: {found['screen']}", plain_screen(found["capture"])]
    show(options, found, text="\n".join(lines))


def step_line(step: Json) -> str:
    return history_line(step["created_at"], f"{step['what']:11}", step["detail"], step["by"])


@prints("dialog show")
def dialog(found: Json) -> str:
    lines = [*field_lines(found, "state", "screen"), plain_screen(found["capture"])]
    for position, option in enumerate(found["options"], start=1):
        lines.append(f"option {position}: {option['label']}")
    return "\n".join(lines)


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
