"""Checking, posting, reading and purging one snapshot or spool."""

import sys
from getpass import getpass
from pathlib import Path

from fleet.client.calling import call, report, run
from fleet.client.http import Api, Json
from fleet.client.output import Options, read_input, show
from fleet.client.parser import COMMANDS, arg, command, flag
from fleet.errors import Problem
from handoffs.actions import Action

FILE = arg("file", complete="file", help="or - for standard input")
LONGEST_PURGE_SECONDS = 3600  # it reads every record
PURGE_OPTIONS = (
    flag(
        "--secret",
        "ask for the secret, or read it from a pipe, and cut just that out of every other record",
    ),
    flag("--yes", "at a terminal, do not ask first"),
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


@command(
    "snapshot template",
    arg("--form", choices=["standard", "extended"], default="standard"),
    arg("--action", choices=[action.value for action in Action.requestable()], default=""),
)
def template(options: Options) -> None:
    """Print a blank form. Needs no server."""
    from handoffs.formats import compose, structures

    text = compose.template(structures.form(options.form), options.action)
    show(options, {"text": text}, text=text.removesuffix("\n"))


@command("snapshot post", FILE)
def post(options: Options) -> None:
    found = call(options, Api(), read_input(options.file))
    show(options, found, text=f"Archived as snapshot {found['id']}.\n{verdict(found)}")


@command("snapshot show")
def snapshot_show(options: Options) -> None:
    """Print a snapshot. Into a file or a pipe, these are the bytes as posted."""
    if options.json:
        show(options, call(options))
        return
    content = Api().raw(f"/snapshots/{options.id}/raw")
    if sys.stdout.isatty():
        show(options, None, text=content.decode("utf-8-sig"))
    else:
        sys.stdout.buffer.write(content)


@command("snapshot purge", *PURGE_OPTIONS)
@command("transcripts purge", *PURGE_OPTIONS)
def purge(options: Options) -> int:
    target = f"{'Snapshot' if options.operation.name == 'snapshot purge' else 'Entry'} {options.id}"
    secret = ""
    if options.secret or options.only_secret:
        # It is no argument, which the shell's history and `ps` would show.
        secret = getpass("The secret: ") if sys.stdin.isatty() else sys.stdin.read()
        if not secret.strip():
            raise Problem("bad-secret", "No secret was given. Type it, or pipe it in.")
    # A person at a terminal is first told what else would change.
    if options.dry_run or (sys.stdin.isatty() and not options.yes):
        planned = call(options, Api(timeout=LONGEST_PURGE_SECONDS), secret=secret, dry_run=True)
        fate = "Only the secret would go" if options.only_secret else f"{target} would be erased"
        told = "\n".join([f"{fate}.", *(planned["effects"] or ["No other record would change."])])
        if options.dry_run:
            show(options, planned, text=told)
            return 0
        print(f"{told}\nThis cannot be undone. Go on? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            print("Nothing was changed.", file=sys.stderr)
            return 1
    purged = call(options, Api(timeout=LONGEST_PURGE_SECONDS), secret=secret)
    done = "The secret is cut out" if options.only_secret else f"{target} is purged"
    show(options, purged, text=f"{done}. {purged['detail']}")
    return 0


@command(
    "spool create",
    arg("draft", complete="file", help="a Markdown file, or - for standard input"),
    flag("--default", "let the repository win, and mark the rest unverified"),
)
def spool_create(options: Options) -> None:
    """Check a draft against the repository, and save it as a spool."""
    from fleet.text.lines import decode

    resolve = [*options.resolve, "default"] if options.default else options.resolve
    draft = decode(read_input(options.draft))
    report(options, call(options, draft=draft, resolve=resolve, worktree=str(Path.cwd())))


@command("spool resume")
def spool_resume(options: Options) -> int:
    if not options.id:
        run(Options(operation=COMMANDS["spool list"].operation, all=False, json=options.json))
        print("Which one? Run `fleet spool resume ID`.", file=sys.stderr)
        return 1
    report(options, call(options, worktree=str(Path.cwd())))
    return 0
