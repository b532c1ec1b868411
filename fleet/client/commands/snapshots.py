"""Checking, posting, reading and purging one snapshot."""

import sys
from getpass import getpass

from fleet.client.commands import AGENT
from fleet.client.commands.handoffs import ACTIONS, FORM
from fleet.client.http import Api, Json
from fleet.client.output import read_input, show
from fleet.client.parser import Options, arg, command
from fleet.errors import Problem

FILE = arg("file", complete="file", help="or - for standard input")
ID = arg("id", type=int)
REASON = arg("--reason", required=True, help="for the audit log")
SECRET = arg(
    "--secret",
    action="store_true",
    help="ask for the secret, or read it from a pipe, and cut just that out of every other record",
)


def verdict(report: Json) -> str:
    lines = [f"{report['format']}: {'valid' if report['valid'] else 'invalid'}"]
    lines += [f"error: {each['message']} ({each['cause']})" for each in report["causes"]]
    lines += [f"warning: {each['message']}" for each in report["warnings"]]
    return "\n".join(lines)


@command("check", FILE)
def check(options: Options) -> int:
    """Check a snapshot's structure. Needs no server. Exits 1 if it is invalid."""
    from fleet import environment
    from handoffs.formats import checks, document

    limit = environment.snapshot_bytes()
    content = read_input(options.file)
    try:
        if len(content) > limit:
            detail = f"A snapshot is at most {limit} bytes (FLEET_SNAPSHOT_BYTES)."
            raise Problem("snapshot-too-large", detail)
        report = checks.report(document.parse(content))
    except Problem as problem:
        problem.extra |= {"valid": False, "cause": problem.code}
        raise
    show(options, report, text=verdict(report))
    return 0 if report["valid"] else 1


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
        return
    content = Api().raw(f"/snapshots/{options.id}/raw")
    if sys.stdout.isatty():
        show(options, None, text=content.decode("utf-8-sig"))
    else:
        sys.stdout.buffer.write(content)


def purge_request(options: Options) -> Json:
    """The secret is no argument, which the shell's history and `ps` would show."""
    if not getattr(options, "secret", False):
        return {"reason": options.reason}
    secret = getpass("The secret: ") if sys.stdin.isatty() else sys.stdin.read()
    if not secret.strip():
        raise Problem("bad-secret", "No secret was given. Type it, or pipe it in.")
    return {"reason": options.reason, "secret": secret}


@command("snapshot purge", ID, REASON, SECRET)
def purge(options: Options) -> None:
    """Erase a snapshot that holds a secret. A tombstone stays."""
    purged = Api().post(f"/snapshots/{options.id}/purge", purge_request(options))
    show(options, purged, text=f"Snapshot {options.id} is purged. {purged['detail']}")
