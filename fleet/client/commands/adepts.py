"""These work on the files directly. Only `register` needs a server."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fleet.client.http import Api, Json
from fleet.client.output import read_input, show, show_table
from fleet.client.parser import Options, arg, command, flag
from fleet.errors import Problem
from fleet.home import host_name

if TYPE_CHECKING:
    from adepts.workpad.files import Pad

JUST = flag("--just", "ask `just workpad-folder`, which runs the repository's code")
WHERE = (arg("--workpad", metavar="DIR", help="found from the current folder by default"), JUST)
SLUG = arg("slug")


def workpad(options: Options, create: bool = False) -> "Pad":
    from adepts.workpad import files

    chosen = os.environ.get("WORKPAD_FOLDER", "")
    if options.just and not options.workpad:
        from fleet.repo import git

        try:
            chosen = git.run(Path.cwd(), ["just", "workpad-folder"]).strip()
        except git.ProbeFailed as error:
            raise Problem("no-workpad", str(error)) from error
    if options.workpad and (create or Path(options.workpad).is_dir()):
        return files.Pad.at(Path(options.workpad))
    if not options.workpad and (found := files.locate(Path.cwd(), chosen)):
        return found
    if create:
        return files.Pad.at(
            (files.tree_above(Path.cwd()) or Path.cwd()) / (chosen or "docs/workpad")
        )
    looked = options.workpad or chosen or "docs/workpad or .workpad, here or above"
    raise Problem("no-workpad", f"There is no workpad at {looked}. Run `fleet adepts init`.")


def ask(options: Options, operation: str, **arguments: Any) -> Json:
    from adepts.workpad.operations import READS, WRITES

    return (READS | WRITES)[operation](workpad(options, operation == "init"), **arguments)


def text_of(name: str) -> str:
    from fleet.markup.lines import decode

    return decode(read_input(name), name)


@command("roster", arg("workpad", nargs="?"), arg("--recent", type=int, metavar="N"), JUST)
def roster(options: Options) -> None:
    """List the adept domains, one line each. Needs no server."""
    if options.recent is not None and options.recent < 1:
        raise Problem("bad-count", "--recent needs a number of 1 or more.")
    if options.json:
        show(options, ask(options, "roster", recent=options.recent))
        return
    from adepts.workpad import domains

    pad = workpad(options)
    label = pad.root.relative_to(Path.cwd()) if pad.root.is_relative_to(Path.cwd()) else pad.root
    found = domains.most_recent(domains.scan(pad), options.recent)
    show(options, None, text=domains.roster(found, str(label)))


@command("adepts show", SLUG, *WHERE)
def adepts_show(options: Options) -> None:
    """Show one domain."""
    fields = (
        "title",
        "summary",
        "status",
        "broken",
        "covers",
        "related",
        "last_active",
        "sessions",
    )
    show(
        options,
        ask(options, "domain", slug=options.slug),
        *fields,
        "verified_at",
        "documents",
        "questions",
    )


@command("adepts drift", arg("slugs", nargs="*", metavar="SLUG"), *WHERE)
def drift(options: Options) -> None:
    """Show what changed under `covers` since `verified-at`."""
    from adepts.workpad.coverage import drift_text

    found = ask(options, "drift", slugs=options.slugs)
    show(options, found, text="\n".join(map(drift_text, found["items"])))


@command("adepts who", arg("paths", nargs="+", metavar="PATH"), *WHERE)
def who(options: Options) -> None:
    """Name the strictest domain that covers each path."""
    inside = Path.cwd().is_relative_to(workpad(options).checkout)
    paths = [os.path.realpath(path) if inside else path for path in options.paths]
    found = ask(options, "who", paths=paths)["items"]
    found = (
        found
        if options.json
        else [each | {"domain": each["domain"] or "(nobody)"} for each in found]
    )
    show_table(options, found, "path", "domain", "also", empty="")


@command("adepts coverage", *WHERE)
def coverage(options: Options) -> None:
    """Show where domains overlap, and what no domain covers."""
    found = ask(options, "coverage")
    lines = [
        f"overlap: {' and '.join(e['domains'])}, {e['files']} file(s)" for e in found["overlaps"]
    ]
    lines += [f"uncovered: {each['path']}, {each['files']} file(s)" for each in found["uncovered"]]
    nothing = (
        "Every file has one domain." if found["known"] else "Unknown: this is no git repository."
    )
    show(options, found, text="\n".join(lines) or nothing)


@command("adepts lint", flag("--lenient", "exit 0 if there are only warnings"), *WHERE)
def lint(options: Options) -> int:
    """Check the workpad's conventions. Exits 1 if it finds anything."""
    found = ask(options, "lint")["items"]
    show_table(options, found, "domain", "level", "rule", "message", empty="The workpad is clean.")
    return int(any(not options.lenient or each["level"] == "error" for each in found))


@command(
    "adepts brief",
    SLUG,
    arg(
        "--kind", default="auto", help="founding, successor, migration, wrap-up or journal-section"
    ),
    arg("--journal", default="", metavar="PATH", help="the session journal to name"),
    *WHERE,
)
def brief(options: Options) -> None:
    """Print the words that start, or end, a domain's adept."""
    found = ask(options, "brief", slug=options.slug, kind=options.kind, journal=options.journal)
    show(options, found, text=found["text"])


@command("adepts pack", SLUG, *WHERE)
def pack(options: Options) -> None:
    """Print all that a successor should read, and no more."""
    found = ask(options, "brief", slug=options.slug, kind="pack")
    show(options, found, text=found["text"])


@command("adepts init", *WHERE)
def init(options: Options) -> None:
    """Write the conventions and the template. Files that are not generated are kept."""
    show(options, ask(options, "init"))


@command(
    "adepts found",
    SLUG,
    arg("--summary", required=True),
    arg("--title", default=""),
    arg("--covers", nargs="*", default=[], metavar="PATH"),
    arg("--related", nargs="*", default=[], metavar="SLUG"),
    *WHERE,
)
def found(options: Options) -> None:
    """Create a domain."""
    fields = ("slug", "title", "summary", "covers", "related")
    show(options, ask(options, "found", **{name: getattr(options, name) for name in fields}))


@command("adepts journal", SLUG, arg("topic"), arg("file", help="or - for standard input"), *WHERE)
def journal(options: Options) -> None:
    """Add a journal entry."""
    text = text_of(options.file)
    show(options, ask(options, "journal", slug=options.slug, topic=options.topic, text=text))


@command(
    "adepts handoff",
    SLUG,
    arg("file", nargs="?", help="the new text, or - for standard input"),
    arg("--version", dest="read", default="", help="of the handoff that you read"),
    *WHERE,
)
def handoff(options: Options) -> None:
    """Print handoff.md with its version, or replace it if it is still that version."""
    if options.file:
        text = text_of(options.file)
        show(
            options,
            ask(options, "handoff", slug=options.slug, text=text, version=options.read),
            "version",
        )
    else:
        current = ask(options, "domain", slug=options.slug)["handoff"]
        show(options, current, text=f"version: {current['version']}\n{current['text']}")


@command("adepts migrate", SLUG, flag("--apply", "do it; without this, only preview"), *WHERE)
def migrate(options: Options) -> None:
    """Bring an old one-file domain into the tiered layout."""
    plan = ask(options, "migrate", slug=options.slug, apply=options.apply)
    lines = [f"move {old} -> {new}" for old, new in plan["moves"].items()]
    lines += [f"===== write {name} =====\n{text}" for name, text in plan["files"].items()]
    lines.append("Done." if options.apply else "Nothing was changed. Add --apply to do this.")
    show(options, plan, text="\n".join(lines))


@command("adepts register", arg("path", type=Path))
def register(options: Options) -> None:
    """Show a workpad in the browser, and tie it to the repository that you are in."""
    from adepts.workpad.files import tree_above

    path = options.path.resolve()
    checkout = tree_above(path) or tree_above(Path.cwd()) or ""
    body = {"path": str(path), "checkout": str(checkout), "host": host_name()}
    show(options, Api().post("/workpads", body))
