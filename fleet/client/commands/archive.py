"""The archive as a whole: its log, search, import and export."""

from pathlib import Path

from fleet.client.commands import AGENT
from fleet.client.http import Api
from fleet.client.output import cell, show, show_table
from fleet.client.parser import Options, arg, command, flag


@command(
    "sessions list",
    arg("agent", nargs="?", default=""),
    flag("--all", "every agent's, to the very first"),
    flag("--verbose", "whole big pictures, with size and checksum"),
)
def sessions_list(options: Options) -> None:
    """Show the session log, newest first. An agent sees its own by default."""
    api = Api()
    if options.all:
        snapshots = list(api.every("/snapshots", agent=options.agent))
    else:
        snapshots = api.get("/snapshots", agent=options.agent or own_name(api))["items"]

    columns = ["id", "saved_at", "agent", "action", "format"]
    if options.verbose:
        columns += ["size", "sha256", "state"]
    elif not options.json:
        for snapshot in snapshots:
            snapshot["big_picture"] = snapshot["big_picture"][:100]
    empty = "Nothing is archived. Try `fleet snapshot post FILE`."
    show_table(options, snapshots, *columns, "big_picture", empty=empty)


def own_name(api: Api) -> str:
    """The caller's name, if it is an agent."""
    caller = api.get("/whoami")
    return str(caller["name"]) if caller["role"] == "agent" else ""


@command("search", arg("words", nargs="+", help='put a phrase in "double quotes"'), AGENT)
def search(options: Options) -> None:
    """Search the archive."""
    found = Api().get("/snapshots", q=" ".join(options.words), agent=options.agent)
    lines = []
    for match in found["items"]:
        lines.append(f"{match['id']}  {cell(match['agent'])}  {match['saved_at'][:10]}")
        lines.append(f"    {match['snippet']}")
    show(options, found, text="\n".join(lines) or "Nothing matches.")


@command("import", arg("path", type=Path), AGENT, flag("--dry-run", "only say what is new"))
def import_(options: Options) -> int:
    """Take in a .thrum tree, a spool folder or working-memory files."""
    from fleet.client.transfer import import_files

    found = import_files(Api(), options.path, options.agent, options.dry_run)
    lines = [f"{each['file']}: {each['detail']}" for each in found["failed"]]
    added = f"{found['added']} {'would be added' if options.dry_run else 'added'}"
    lines.append(f"{added}, {found['known']} already archived, {len(found['failed'])} failed.")
    show(options, found, text="\n".join(lines))
    return 1 if found["failed"] else 0


@command("export", arg("folder", type=Path), AGENT)
def export(options: Options) -> None:
    """Write the archive in Thrum's layout, with the original bytes."""
    from fleet.client.transfer import export_files

    show(options, export_files(Api(), options.folder, options.agent))
