"""Taking on the agents that already run in tmux."""

from fleet.client.commands.agents import absolute
from fleet.client.http import Api, Json
from fleet.client.output import cell, show, table
from fleet.client.parser import Options, arg, command, flag
from fleet.home import host_name

COLUMNS = ("name", "runtime", "status", "pane", "worktree", "socket")
NONE_FOUND = "No agent runs in your tmux. For a server elsewhere: fleet adopt --socket PATH"
HOW_TO_ADOPT = "To take them on: fleet adopt --all, or fleet adopt --pane %N [--name NAME]"


@command(
    "adopt",
    flag("--all", "take on every agent that is found"),
    arg(
        "--socket", default="", metavar="PATH", complete="file", help="search only this tmux server"
    ),
    arg("--pane", default="", metavar="%N", help="take on the agent in this pane"),
    arg("--name", default="", help="with --pane; by default its window's, session's or folder's"),
)
def adopt(options: Options) -> int:
    """List the agents that run in your tmux. With --all or --pane: add, install and bind them.

    Exits 1 if one of them could not be adopted.
    """
    from fleet.terminal import surroundings

    where = {
        "host": host_name(),
        "socket": absolute(options.socket),
        "folder": surroundings.socket_folder(),
        "current": surroundings.own_socket(),
    }
    only_looking = not (options.all or options.pane or options.name)
    if only_looking:
        found = Api().get("/adoptions", **where)
    else:
        which = {"all": options.all, "pane": options.pane, "name": options.name}
        found = Api().post("/adoptions", where | which)
    show(options, found, text=account_of(found, only_looking))
    return 1 if any(each["refusal"] for each in found["items"]) else 0


def account_of(found: Json, only_looking: bool) -> str:
    rows = [each | {"status": status_of(each)} for each in found["items"]]
    paragraphs = [table(rows, COLUMNS) if rows else NONE_FOUND]
    for row in rows:
        paragraphs += [f"{row['name']}: {cell(remark)}" for remark in remarks_on(row)]
    paragraphs += [f"Not searched: {trouble}" for trouble in found["troubles"]]
    if only_looking and not all(row["adopted"] for row in rows):
        paragraphs.append(HOW_TO_ADOPT)
    return "\n\n".join(paragraphs)


def status_of(candidate: Json) -> str:
    if candidate["refusal"]:
        return "refused"
    return "adopted" if candidate["adopted"] else "not adopted"


def remarks_on(candidate: Json) -> list[str]:
    refusal = candidate["refusal"]
    if refusal:
        return [f"{refusal['detail']} ({refusal['code']})"]
    return list(candidate["notes"])
