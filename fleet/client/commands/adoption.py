"""Taking on the agents that already run in tmux."""

from fleet.client.calling import absolute, call
from fleet.client.http import Api, Json
from fleet.client.output import Options, cell, show, table
from fleet.client.parser import command
from fleet.home import host_name

COLUMNS = ("name", "runtime", "status", "pane", "worktree", "socket")
NONE_FOUND = "No agent runs in your tmux. For a server elsewhere: fleet adopt --socket PATH"
HOW_TO_ADOPT = "To take them on: fleet adopt --all, or fleet adopt --pane %N [--name NAME]"


@command("adopt")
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
    found = Api().get("/adoptions", **where) if only_looking else call(options, **where)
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
