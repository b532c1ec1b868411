from fleet.client.commands import EXIT_STILL_WAITING, timeout_arg
from fleet.client.commands.handoffs import EXITS, ID, history_line
from fleet.client.http import Api, Json
from fleet.client.output import field_lines, show, show_table
from fleet.client.parser import Options, agent_arg, arg, command, flag
from fleet.client.waiting import Wait
from fleet.errors import Problem

SUMMARY = ("id", "state", "giver", "spool", "taker", "holder", "reason", "detail", "next")
TO_THE_TAKER = (
    agent_arg("taker", metavar="TO"),
    arg("--note", default="", metavar="TEXT", help="for the taker, under your name"),
    flag("--anyway", "although the taker is in another repository"),
    flag("--wait", "exit 0 done, 3 held, 5 still under way, 1 failed or cancelled"),
    timeout_arg(900),
)


@command(
    "transfer",
    agent_arg("giver", nargs="?", default="", metavar="FROM", help="an agent leaves itself out"),
    *TO_THE_TAKER,
    flag("--rescue", "do not ask the giver for a snapshot"),
)
def transfer(options: Options) -> int:
    """Hand one agent's work to another."""
    return begin(options, "/transfers", giver=options.giver, rescue=options.rescue)


@command("spool send", arg("id"), *TO_THE_TAKER)
def spool_send(options: Options) -> int:
    """Hand a spool to an agent, and use it up."""
    return begin(options, f"/spools/{options.id}/send")


def begin(options: Options, route: str, **more: object) -> int:
    api = Api()
    body = {"taker": options.taker, "note": options.note, "anyway": options.anyway}
    found = api.post(route, body | more)
    if found.get("instructions"):  # it is the caller that has to act next, so it does not wait
        show(options, found, text=f"{summary(found)}\n\n{found['instructions']}")
        return 0
    if options.wait:
        found = Wait(api, options.timeout).for_transfer(found)
    show(options, found, text=summary(found))
    return EXITS.get(found["state"], EXIT_STILL_WAITING) if options.wait else 0


def summary(transfer: Json) -> str:
    return "\n".join(field_lines(transfer, *(name for name in SUMMARY if transfer[name])))


@command("transfers list", agent_arg("--agent", default="", metavar="NAME", help="from or to it"))
def transfers_list(options: Options) -> None:
    """List the latest transfers."""
    found = Api().get("/transfers", agent=options.agent)["items"]
    columns = ("id", "giver", "taker", "state", "holder", "reason")
    show_table(options, found, *columns, empty="No transfers. Try `fleet transfer FROM TO`.")


@command("transfers show", ID)
def transfers_show(options: Options) -> None:
    """Show a transfer's state, and every move that it has made."""
    found = Api().get(f"/transfers/{options.id}")
    lines = [summary(found), "history:", *map(history_line, found["moves"])]
    show(options, found, text="\n".join(lines))


@command("transfers briefing", ID)
def transfers_briefing(options: Options) -> None:
    """Print what the taker was given."""
    found = Api().get(f"/transfers/{options.id}")
    if not found["briefing"]:
        detail = f"Transfer {options.id} is {found['state']}, and has handed nothing over."
        raise Problem("not-found", detail, 404)
    show(options, found, text=found["briefing"])


@command("transfers retry", ID)
def transfers_retry(options: Options) -> None:
    """Try a held transfer's step again."""
    found = Api().post(f"/transfers/{options.id}/retry")
    show(options, found, text=summary(found))


@command("transfers cancel", ID)
def transfers_cancel(options: Options) -> None:
    """Leave the work with its giver, or dismiss a transfer that has failed."""
    found = Api().post(f"/transfers/{options.id}/cancel")
    show(options, found, text=summary(found))
