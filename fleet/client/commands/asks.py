"""Asking an agent and waiting for it, as an operator or as its lead."""

import sys

from fleet.client.commands import EXIT_NEEDS_SOMEONE, EXIT_STILL_WAITING, timeout_arg
from fleet.client.http import Api, Json
from fleet.client.output import read_input, shortened, show, show_table
from fleet.client.parser import Options, agent_arg, arg, command
from fleet.client.waiting import TIMEOUT, Wait
from fleet.text import inert


@command("ask", agent_arg("name"), arg("text", help="or - for standard input"), timeout_arg(600))
def ask(options: Options) -> int:
    """Send a prompt, wait for the end of its turn, and print the answer.

    Exits 0 with an answer, 3 if the agent needs attention, 5 if the time is up, and 1 if no answer
    will come. After 3 or 5 the ask stays open: `fleet asks show ID` has its answer later.
    """
    from fleet.markup.lines import decode

    text = decode(read_input("-"), "The text") if options.text == "-" else options.text
    wait = Wait(Api(), options.timeout)
    return follow(options, wait, wait.api.post("/asks", {"agent": options.name, "text": text}))


@command("asks show", arg("id", type=int), timeout_arg(0))
def asks_show(options: Options) -> int:
    """Print an ask's answer, or go on waiting for it. It exits as `fleet ask` does."""
    wait = Wait(Api(), options.timeout)
    return follow(options, wait, wait.api.get(f"/asks/{options.id}"))


def follow(options: Options, wait: Wait, ask: Json) -> int:
    try:
        ask = wait.for_answer(ask)
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(how_to_go_on(ask))
        raise
    if options.json or ask["answer"] is not None:
        show(options, ask, text=ask["answer"])
        sys.stdout.flush()
    if ask["answer"] is None:
        print(f"fleet: {inert(why_unanswered(ask))} ({ask['reason']})", file=sys.stderr)
    wait.give_receipt(ask)
    return exit_for(ask)


def why_unanswered(ask: Json) -> str:
    if ask["state"] == "open":
        return f"{ask['detail']} {how_to_go_on(ask)}"
    return f"{ask['agent']} will not answer ask {ask['id']}. {ask['detail']}"


def how_to_go_on(ask: Json) -> str:
    return f"The ask stays open. For its answer: fleet asks show {ask['id']} --timeout 60"


def exit_for(ask: Json) -> int:
    if ask["state"] == "answered":
        return 0
    if ask["state"] == "failed":
        return 1
    return EXIT_STILL_WAITING if ask["reason"] == TIMEOUT else EXIT_NEEDS_SOMEONE


@command("asks list", agent_arg("--agent", default="", metavar="NAME", help="who was asked"))
def asks_list(options: Options) -> None:
    """List the latest asks. A lead gets those that it made."""
    found = Api().get("/asks", agent=options.agent)["items"]
    if not options.json:
        found = [each | {"text": shortened(each["text"], 60)} for each in found]
    columns = ("id", "agent", "author", "state", "created_at", "text")
    show_table(options, found, *columns, empty="No asks. Try `fleet ask NAME TEXT`.")


@command("wait", agent_arg("names", nargs="+", metavar="NAME"), timeout_arg(600))
def wait(options: Options) -> int:
    """Wait until each of these agents is idle or needs attention.

    Exits 0 if all are idle, 5 if one still works when the time is up, and else 3.
    """
    found = Wait(Api(), options.timeout).for_agents(options.names)["items"]
    show_table(options, found, "name", "standing", "reason", "detail", empty="")
    standings = {agent["standing"] for agent in found}
    if "working" in standings:
        return EXIT_STILL_WAITING
    return EXIT_NEEDS_SOMEONE if "attention" in standings else 0
