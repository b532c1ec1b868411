import sys
from pathlib import Path

from fleet.client.calling import call, report, run
from fleet.client.output import Options, read_input
from fleet.client.parser import COMMANDS, arg, command, flag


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
