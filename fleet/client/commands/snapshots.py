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
PURGE_OPTIONS = (
    arg("--reason", required=True, help="for the audit log"),
    arg(
        "--secret",
        action="store_true",
        help="ask for the secret, or read it from a pipe, and cut just that out of every other record",
    ),
    arg(
        "--only-secret", action="store_true", help="as --secret, and keep the rest of this one too"
    ),
    arg("--dry-run", action="store_true", help="say what would change, and change nothing"),
    arg("--yes", action="store_true", help="at a terminal, do not ask first"),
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


def read_secret() -> str:
    """It is no argument, which the shell's history and `ps` would show."""
    secret = getpass("The secret: ") if sys.stdin.isatty() else sys.stdin.read()
    if not secret.strip():
        raise Problem("bad-secret", "No secret was given. Type it, or pipe it in.")
    return secret


def run_purge(options: Options, route: str, target: str) -> int:
    """A person at a terminal is first told what else would change."""
    request = {"reason": options.reason, "only_secret": options.only_secret}
    if options.secret or options.only_secret:
        request["secret"] = read_secret()
    if options.dry_run or (sys.stdin.isatty() and not options.yes):
        planned = Api().post(route, request | {"dry_run": True})
        fate = "Only the secret would go" if options.only_secret else f"{target} would be erased"
        told = "\n".join([f"{fate}.", *(planned["effects"] or ["No other record would change."])])
        if options.dry_run:
            show(options, planned, text=told)
            return 0
        print(f"{told}\nThis cannot be undone. Go on? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            print("Nothing was changed.", file=sys.stderr)
            return 1
    purged = Api().post(route, request)
    done = "The secret is cut out" if options.only_secret else f"{target} is purged"
    show(options, purged, text=f"{done}. {purged['detail']}")
    return 0


@command("snapshot purge", ID, *PURGE_OPTIONS)
def purge(options: Options) -> int:
    """Erase a snapshot that holds a secret, or cut only the secret out."""
    return run_purge(options, f"/snapshots/{options.id}/purge", f"Snapshot {options.id}")
