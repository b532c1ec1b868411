import sys
from pathlib import Path

from fleet.client.commands import AGENT
from fleet.client.commands.handoffs import ACTIONS, FORM
from fleet.client.http import Api, Json
from fleet.client.output import cell, read_input, show, show_table
from fleet.client.parser import Options, arg, command, flag
from fleet.errors import Problem

FILE = arg("file", help="or - for standard input")
ID = arg("id", type=int)


def verdict(report: Json) -> str:
    lines = [f"{report['format']}: {'valid' if report['valid'] else 'invalid'}"]
    lines += [f"error: {each['message']} ({each['cause']})" for each in report["causes"]]
    return "\n".join(lines + [f"warning: {each['message']}" for each in report["warnings"]])


@command("check", FILE)
def check(options: Options) -> int:
    """Check a snapshot's structure. Needs no server. Exits 1 if it is invalid."""
    from fleet import environment
    from handoffs.formats import checks, document

    limit = environment.snapshot_bytes()
    content = read_input(options.file)
    try:
        if len(content) > limit:
            raise Problem(
                "snapshot-too-large", f"A snapshot is at most {limit} bytes (FLEET_SNAPSHOT_BYTES)."
            )
        report = checks.report(document.parse(content))
    except Problem as problem:
        problem.extra |= {"valid": False, "cause": problem.code}
        raise
    show(options, report, text=verdict(report))
    return int(not report["valid"])


@command("snapshot template", FORM, arg("--action", choices=ACTIONS, default=""))
def template(options: Options) -> None:
    """Print a blank form. Needs no server."""
    from handoffs.formats import compose, structures

    text = compose.template(structures.form(options.form), options.action)
    show(options, {"text": text}, text=text.removesuffix("\n"))


@command("snapshot post", FILE, AGENT)
def post(options: Options) -> None:
    """Archive a document, with no handoff."""
    found = Api().post("/snapshots", read_input(options.file), agent=options.agent)
    show(options, found, text=f"Archived as snapshot {found['id']}.\n{verdict(found)}")


@command("snapshot show", ID)
def snapshot_show(options: Options) -> None:
    """Print a snapshot. Into a file or a pipe, these are the bytes as posted."""
    if options.json:
        show(options, Api().get(f"/snapshots/{options.id}"))
    elif (content := Api().raw(f"/snapshots/{options.id}/raw")) and sys.stdout.isatty():
        show(options, None, text=content.decode("utf-8-sig"))
    else:
        sys.stdout.buffer.write(content)


@command("snapshot purge", ID, arg("--reason", required=True, help="for the audit log"))
def purge(options: Options) -> None:
    """Erase a snapshot that holds a secret. A tombstone stays."""
    show(
        options,
        Api().post(f"/snapshots/{options.id}/purge", {"reason": options.reason}),
        "id",
        "state",
    )


@command(
    "sessions list",
    arg("agent", nargs="?", default=""),
    flag("--all", "every agent's, to the very first"),
    flag("--verbose", "whole big pictures, with size and checksum"),
)
def sessions_list(options: Options) -> None:
    """Show the session log, newest first. An agent sees its own by default."""
    api = Api()
    me = api.get("/whoami")
    agent = options.agent or (me["name"] if me["role"] == "agent" and not options.all else "")
    found = (
        api.every("/snapshots", agent=agent)
        if options.all
        else api.get("/snapshots", agent=agent)["items"]
    )
    if not options.verbose and not options.json:
        found = (each | {"big_picture": each["big_picture"][:100]} for each in found)
    more = ("size", "sha256", "state") if options.verbose else ()
    columns = ("id", "saved_at", "agent", "action", "format", *more, "big_picture")
    show_table(
        options, found, *columns, empty="Nothing is archived. Try `fleet snapshot post FILE`."
    )


@command("search", arg("words", nargs="+", help='put a phrase in "double quotes"'), AGENT)
def search(options: Options) -> None:
    """Search the archive."""
    found = Api().get("/snapshots", q=" ".join(options.words), agent=options.agent)
    lines = (
        f"{e['id']}  {cell(e['agent'])}  {e['saved_at'][:10]}\n    {e['snippet']}"
        for e in found["items"]
    )
    show(options, found, text="\n".join(lines) or "Nothing matches.")


@command("note", arg("name"), arg("text"), flag("--brief", "put it into the next briefing"))
def note(options: Options) -> None:
    """Leave a note on an agent's session."""
    body = {"agent": options.name, "text": options.text, "for_briefing": options.brief}
    show(options, Api().post("/notes", body), "id", "agent")


@command("question list")
def question_list(options: Options) -> None:
    """List what the agents ask the owner."""
    show_table(
        options, Api().every("/questions"), "id", "agent", "text", empty="No open questions."
    )


@command("question answer", ID, arg("text"))
def question_answer(options: Options) -> None:
    """Answer a question, in the agent's next briefing."""
    show(
        options,
        Api().post(f"/questions/{options.id}/answer", {"text": options.text}),
        "id",
        "agent",
    )


@command("import", arg("path", type=Path), AGENT, flag("--dry-run", "only say what is new"))
def import_(options: Options) -> int:
    """Take in a .thrum tree, a spool folder or working-memory files."""
    from fleet.client.transfer import import_files

    found = import_files(Api(), options.path, options.agent, options.dry_run)
    lines = [f"{each['file']}: {each['detail']}" for each in found["failed"]]
    added = f"{found['added']} {'would be added' if options.dry_run else 'added'}"
    lines.append(f"{added}, {found['known']} already archived, {len(found['failed'])} failed.")
    show(options, found, text="\n".join(lines))
    return int(bool(found["failed"]))


@command("export", arg("folder", type=Path), AGENT)
def export(options: Options) -> None:
    """Write the archive in Thrum's layout, with the original bytes."""
    from fleet.client.transfer import export_files

    show(options, export_files(Api(), options.folder, options.agent))
