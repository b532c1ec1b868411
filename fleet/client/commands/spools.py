import sys
from pathlib import Path

from fleet.client.commands import AGENT, HOST
from fleet.client.http import Api, Json
from fleet.client.output import read_input, show, show_table
from fleet.client.parser import Options, arg, command, flag
from fleet.home import host_name


def place(options: Options) -> Json:
    return {
        "agent": options.agent,
        "worktree": str(Path.cwd()),
        "host": options.host or host_name(),
    }


@command(
    "spool create",
    arg("draft", complete="file", help="a Markdown file, or - for standard input"),
    arg("--resolve", action="append", default=[], metavar="N=CHOICE"),
    flag("--default", "let the repository win, and mark the rest unverified"),
    flag("--compacted", "the context that wrote it had been compacted"),
    AGENT,
    HOST,
)
def spool_create(options: Options) -> None:
    """Check a draft against the repository, and save it as a spool."""
    from fleet.markup.lines import decode

    resolve = list(options.resolve)
    if options.default:
        resolve.append("default")
    draft = decode(read_input(options.draft))
    body = {"draft": draft, "resolve": resolve, "compacted": options.compacted}
    found = Api().post("/spools", body | place(options))
    show(options, found, text=f"Saved. In a fresh session: fleet spool resume {found['id']}")


@command("spool list", flag("--all", "consumed and expired ones too"))
def spool_list(options: Options) -> None:
    """List the spools that can be resumed."""
    found = Api().every("/spools", all=getattr(options, "all", False))
    columns = ("id", "state", "captured", "repo", "title")
    show_table(options, found, *columns, empty="No spools. Make one with `fleet spool create`.")


@command(
    "spool resume",
    arg("id", nargs="?"),
    flag("--keep", "do not use it up"),
    flag("--anyway", "although it is another repository's"),
    AGENT,
    HOST,
)
def spool_resume(options: Options) -> int:
    """Print a spool under what has changed since, and use it up."""
    if not options.id:
        spool_list(options)
        print("Which one? Run `fleet spool resume ID`.", file=sys.stderr)
        return 1
    body = place(options) | {"keep": options.keep, "anyway": options.anyway}
    found = Api().post(f"/spools/{options.id}/resume", body)
    show(options, found, text=found["text"])
    return 0
