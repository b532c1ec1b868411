"""The archive as a whole: its log, search, import and export."""

from pathlib import Path

from fleet.client.commands import AGENT, refuse_unknown_agent
from fleet.client.http import Api, Json
from fleet.client.output import Options, ago, cell, shortened, show, table
from fleet.client.parser import agent_arg, arg, command, flag


@command(
    "sessions list",
    agent_arg("agent", nargs="?", default=""),
    flag("--all", "every agent's, to the very first"),
    flag("--verbose", "whole big pictures, with size and checksum"),
)
def sessions_list(options: Options) -> None:
    """Show the session log, newest first. An agent sees its own by default."""
    api = Api()
    if options.all:
        snapshots = api.all_of("/snapshots", agent=options.agent)
        sessions = api.all_of("/transcripts/sessions", agent=options.agent)
    else:
        agent = options.agent
        if not agent:
            caller = api.get("/whoami")
            agent = caller["name"] if caller["role"] == "agent" else ""
        snapshots = api.get("/snapshots", agent=agent)["items"]
        sessions = api.get("/transcripts/sessions", agent=agent)["items"]

    if not snapshots and not sessions:
        refuse_unknown_agent(api, options.agent)

    tables = []
    if snapshots:
        columns = ["id", "saved_at", "agent", "action", "format"]
        if options.verbose:
            columns += ["size", "sha256", "state"]
        tables.append(table_ending_in("big_picture", snapshots, columns, options.verbose))
    if sessions:
        columns = ["id", "created_at", "agent", "cause"]
        listed = table_ending_in("opening", sessions, columns, options.verbose)
        tables.append(f"Sessions with no snapshot:\n{listed}")
    text = "\n\n".join(tables) or "Nothing is archived. Try `fleet snapshot post FILE`."
    show(options, {"items": snapshots, "sessions": sessions}, text=text)


def table_ending_in(prose: str, items: list[Json], columns: list[str], whole: bool) -> str:
    if not whole:
        items = [item | {prose: shortened(item[prose])} for item in items]
    return table(items, (*columns, prose))


@command("search", arg("words", nargs="+", help='put a phrase in "double quotes"'), AGENT)
def search(options: Options) -> None:
    """Search snapshots and transcripts."""
    api = Api()
    query = " ".join(options.words)
    snapshots = api.get("/snapshots", q=query, agent=options.agent)
    entries = api.get("/transcripts/hits", q=query, agent=options.agent)

    lines = []
    for match in snapshots["items"]:
        lines.append(f"{match['id']}  {cell(match['agent'])}  {ago(match['saved_at'])}")
        lines.append(f"    {cell(match['snippet'])}")
    for hit in entries["items"]:
        lines.append(f"{hit['kind']}  {hit['agent']}  {ago(hit['at'])}  {api.url}{hit['path']}")
        lines.append(f"    {cell(hit['snippet'])}")
    if not lines:
        refuse_unknown_agent(api, options.agent)
    if snapshots["next_page"] or entries["next_page"]:
        lines.append("These are the newest. Add words, or see all in the log's page.")
    show(options, snapshots | {"entries": entries}, text="\n".join(lines) or "Nothing matches.")


@command(
    "import",
    arg("path", type=Path, complete="file"),
    AGENT,
    flag("--dry-run", "only say what is new"),
)
def import_(options: Options) -> int:
    """Take in a .thrum tree, a spool folder, working-memory files or a runtime's transcripts."""
    from fleet.client.transcript_transfer import import_all

    found = import_all(Api(), options.path.absolute(), options.agent, options.dry_run)
    lines = [f"{each['file']}: {each['detail']}" for each in found["failed"]]
    for each in found.get("passed_over", []):
        lines.append(f"Passed over {each['file']}: {each['reason']}")
    added = f"{found['added']} {'would be added' if options.dry_run else 'added'}"
    lines.append(f"{added}, {found['known']} already archived, {len(found['failed'])} failed.")
    if found.get("skipped"):
        lines.append(f"Damaged lines skipped: {found['skipped']}")
    if found.get("agents"):
        lines.append(f"Under: {', '.join(found['agents'])}")
    show(options, found, text="\n".join(lines))
    return 1 if found["failed"] else 0


@command("export", arg("folder", type=Path, complete="directory"), AGENT)
def export(options: Options) -> None:
    """Write the archive in Thrum's layout, with the original bytes, and transcripts beside it."""
    from fleet.client.transcript_transfer import export_transcripts
    from fleet.client.transfer import export_files

    refuse_unknown_agent(Api(), options.agent)
    done = export_files(Api(), options.folder, options.agent)
    entries = export_transcripts(Api(), Path(done["folder"], "transcripts"), options.agent)
    done["transcript_entries"] = entries
    snapshots = f"{done['written']:,} written, {done['already_there']:,} already there"
    said = f"In {done['folder']}\nSnapshots: {snapshots}\nEntries of transcripts: {entries:,}"
    if not (done["written"] or done["already_there"] or entries):
        said = "Nothing is archived, so nothing was written."
    show(options, done, text=said)
