"""These work on the files directly. Only `suggest`, `register` and `unregister` need a server."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fleet.client import progress
from fleet.client.http import Api, Json
from fleet.client.output import Options, read_text, show, show_table
from fleet.client.parser import arg, command, flag
from fleet.errors import Problem
from fleet.home import host_name

if TYPE_CHECKING:
    from adepts.workpad.files import Pad

JUST = flag("--just", "ask `just workpad-folder`, which runs the repository's code")
WORKPAD = arg(
    "--workpad",
    metavar="DIR",
    complete="directory",
    help="found from the current folder by default",
)
WHERE = (WORKPAD, JUST)
SLUG = arg("slug")
VERIFIED = flag("--verified", "you checked the documents against the code that is checked out")
USUAL_FOLDER = "docs/workpad"


def workpad(options: Options, create: bool = False) -> "Pad":
    from adepts.workpad import files

    if options.workpad:
        if create or Path(options.workpad).is_dir():
            return files.Pad.at(Path(options.workpad))
        raise no_workpad_at(options.workpad)

    chosen = os.environ.get("WORKPAD_FOLDER", "")
    if options.just:
        from fleet.client.identity import runtime_above
        from fleet.repo import git

        if runtime_above():  # which runs these commands unasked, and perhaps outside its sandbox
            mend = "Run `just workpad-folder` yourself, and give its answer as --workpad."
            raise Problem("no-workpad", f"--just is not for a coding agent. {mend}")
        try:
            chosen = git.run(Path.cwd(), ["just", "workpad-folder"]).strip()
        except git.ProbeFailed as error:
            raise Problem("no-workpad", str(error)) from error
    pad = files.locate(Path.cwd(), chosen)
    if pad:
        return pad
    if not create:
        raise no_workpad_at(chosen or f"{USUAL_FOLDER} or .workpad, here or above")
    checkout = files.tree_above(Path.cwd()) or Path.cwd()
    return files.Pad.at(checkout / (chosen or USUAL_FOLDER))


def no_workpad_at(place: str) -> Problem:
    mend = (
        "`fleet adepts found` makes one with its first domain, and `fleet adepts init` an empty one"
    )
    return Problem("no-workpad", f"There is no workpad at {place}. {mend}.")


def from_here(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def ask(options: Options, operation: str, **arguments: Any) -> Json:
    from adepts.workpad.operations import READS, WRITES

    pad = workpad(options, create=operation == "init")
    perform = (READS | WRITES)[operation]
    with progress.working("Reading the workpad"):
        return perform(pad, **arguments)


@command(
    "roster",
    arg("workpad", nargs="?", complete="directory"),
    arg("--recent", type=int, metavar="N"),
    flag("--no-drift", "do not ask git what has changed"),
    JUST,
)
def roster(options: Options) -> None:
    """List the adept domains, one line each, with their drift. Needs no server."""
    from adepts.workpad import domains

    if options.recent is not None and options.recent < 1:
        raise Problem("bad-count", "--recent needs a number of 1 or more.")
    if options.json:
        show(
            options, ask(options, "roster", recent=options.recent, with_drift=not options.no_drift)
        )
        return
    pad = workpad(options)
    recent = domains.most_recent(domains.scan(pad), options.recent)
    drifts = {}
    if not options.no_drift:
        from adepts.workpad.drift import for_a_roster, phrases

        with progress.working("Asking git what has changed"):
            drifts = phrases(for_a_roster(pad, recent))
    show(options, None, text=domains.roster(recent, from_here(pad.root), drifts))


@command("adepts show", SLUG, *WHERE)
def adepts_show(options: Options) -> None:
    """Show one domain."""
    about = ("title", "summary", "status", "broken", "covers", "related")
    history = ("last_active", "sessions", "verified_at", "documents", "questions")
    show(options, ask(options, "domain", slug=options.slug), *about, *history)


@command("adepts drift", arg("slugs", nargs="*", metavar="SLUG"), *WHERE)
def drift(options: Options) -> None:
    """Show what changed under `covers` since `verified-at`."""
    from adepts.workpad.drift import text as drift_text

    found = ask(options, "drift", slugs=options.slugs)
    show(options, found, text="\n".join(map(drift_text, found["items"])) or "No domain is active.")


@command("adepts who", arg("paths", nargs="+", complete="file", metavar="PATH"), *WHERE)
def who(options: Options) -> None:
    """Name the strictest domain that covers each path."""
    paths = options.paths
    if Path.cwd().is_relative_to(workpad(options).checkout):
        paths = [os.path.realpath(path) for path in paths]
    found = ask(options, "who", paths=paths)["items"]
    if not options.json:
        found = [each | {"domain": each["domain"] or "(nobody)"} for each in found]
    show_table(options, found, "path", "domain", "also", empty="")


@command("adepts coverage", *WHERE)
def coverage(options: Options) -> None:
    """Show where domains overlap, and what no domain covers."""
    found = ask(options, "coverage")
    lines = []
    for overlap in found["overlaps"]:
        lines.append(f"overlap: {' and '.join(overlap['domains'])}, {overlap['files']} file(s)")
    for gap in found["uncovered"]:
        lines.append(f"uncovered: {gap['path']}, {gap['files']} file(s)")
    left_out = found["overlap_count"] + found["uncovered_count"] - len(lines)
    if left_out:
        lines.append(f"({left_out} smaller ones are left out)")
    if not found["known"]:
        lines.append("Unknown: this is no git repository.")
    show(options, found, text="\n".join(lines) or "Every file has one domain.")


@command("adepts lint", flag("--lenient", "exit 0 if there are only warnings"), *WHERE)
def lint(options: Options) -> int:
    """Check the workpad's conventions. Exits 1 if it finds anything."""
    found = ask(options, "lint")["items"]
    show_table(options, found, "domain", "level", "rule", "message", empty="The workpad is clean.")
    if options.lenient:
        found = [each for each in found if each["level"] == "error"]
    return 1 if found else 0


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


@command("adepts init", flag("--force", "also replace generated files that were edited"), *WHERE)
def init(options: Options) -> None:
    """Write the conventions and the template, where they are missing."""
    outcome = ask(options, "init", force=options.force)
    lines = [f"Wrote {name}" for name in outcome["written"]]
    lines += [f"Kept your edits in {name}. --force replaces it." for name in outcome["edited"]]
    show(options, outcome, text="\n".join(lines) or "Nothing was missing, so nothing was written.")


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
    """Create a domain, and the workpad if this repository has none."""
    from adepts.workpad import files, writing

    may_create = not options.workpad and files.tree_above(Path.cwd()) is not None
    pad = workpad(options, create=may_create)
    is_the_first = not pad.root.exists()
    founded = writing.found(
        pad,
        slug=options.slug,
        title=options.title,
        summary=options.summary,
        covers=options.covers,
        related=options.related,
    )
    if is_the_first:
        founded["written"] += writing.init(pad)["written"]
    lines = [f"Wrote {from_here(pad.root / name)}" for name in founded["written"]]
    if founded["covers"]:
        lines.append(f"It covers {', '.join(founded['covers'])}")
    lines += [f"Warning: {warning}" for warning in founded["warnings"]]
    lines.append(f"For what its adept does next: fleet adepts brief {options.slug}")
    show(options, founded, text="\n".join(lines))


@command(
    "adepts journal",
    SLUG,
    arg("topic"),
    arg("file", complete="file", help="or - for standard input"),
    *WHERE,
)
def journal(options: Options) -> None:
    """Add a journal entry."""
    text = read_text(options.file, options.file)
    show(options, ask(options, "journal", slug=options.slug, topic=options.topic, text=text))


@command(
    "adepts refresh",
    SLUG,
    arg("--journal", required=True, metavar="TEXT", help="what happened, and why"),
    arg("--state", required=True, metavar="TEXT", help="where that leaves the domain"),
    arg("--topic", default="", help="of the journal entry"),
    arg("--open", action="append", default=[], metavar="TEXT", help="a loose end"),
    VERIFIED,
    *WHERE,
)
def refresh(options: Options) -> None:
    """Add a journal entry and update handoff.md. Work on a branch is recorded as in flight."""
    given = {name: getattr(options, name) for name in ("slug", "journal", "state", "topic")}
    done = ask(options, "refresh", threads=options.open, verified=options.verified, **given)
    root = workpad(options).root
    lines = [f"Wrote {from_here(root / name)}" for name in done["written"]]
    if done["branch"]:
        lines.append(f"It is recorded as in flight on {done['branch']}.")
    if options.verified:
        lines.append(f"Drift counts from {done['verified_at']}.")
    show(options, done, text="\n".join(lines))


@command(
    "adepts handoff",
    SLUG,
    arg("file", complete="file", nargs="?", help="the new text, or - for standard input"),
    arg("--version", dest="read", default="", help="of the handoff that you read"),
    VERIFIED,
    *WHERE,
)
def handoff(options: Options) -> None:
    """Print handoff.md with its version, or replace it if it is still that version."""
    slug = options.slug
    if options.file:
        given = {"text": read_text(options.file, options.file), "version": options.read}
        saved = ask(options, "handoff", slug=slug, verified=options.verified, **given)
    elif options.verified:
        saved = ask(options, "verify", slug=slug)
    else:
        current = ask(options, "domain", slug=slug)["handoff"]
        show(options, current, text=f"version: {current['version']}\n{current['text']}")
        return
    lines = [f"version: {saved['version']}"]
    if not saved["changed"]:
        lines.append("It said that already, so nothing was written.")
    if saved["verified_at"]:
        lines.append(f"Drift counts from {saved['verified_at']}.")
    else:
        mend = f"fleet adepts handoff {slug} --verified"
        lines.append(f"Drift is unknown. Check the documents against the code, then run: {mend}")
    show(options, saved, text="\n".join(lines))


@command(
    "adepts migrate",
    SLUG,
    flag("--apply", "do it; without this, only preview"),
    arg("--version", dest="previewed", default="", help="of a preview: do just that, or nothing"),
    *WHERE,
)
def migrate(options: Options) -> None:
    """Bring an old one-file domain into the tiered layout."""
    given = {"apply": options.apply, "version": options.previewed}
    plan = ask(options, "migrate", slug=options.slug, **given)
    lines = [f"move {old} -> {new}" for old, new in plan["moves"].items()]
    lines += [f"mend {each['path']}: {each['old']} -> {each['new']}" for each in plan["links"]]
    lines += [f"===== write {name} =====\n{text}" for name, text in plan["files"].items()]
    if options.apply:
        lines.append("Done.")
    else:
        lines.append(f"Nothing was changed. To do this, add: --apply --version {plan['version']}")
    show(options, plan, text="\n".join(lines))


@command("adepts suggest")
def suggest(options: Options) -> None:
    """Show where agents have edited most with no domain, and the command that founds each."""
    from fleet.repo import git

    found = Api().get("/domain-suggestions", repository=git.repository(Path.cwd()))
    lines = []
    for each in found["items"]:
        words = [each["slug"], "--summary", each["summary"], "--covers", *each["covers"]]
        lines.append(f"{each['slug']}: {each['edits']} edits in {each['sessions']} session(s)")
        lines.append(f"  fleet adepts found {shlex.join(words)}")
    nothing = "No agent has edited much in this repository outside its domains."
    show(options, found, text="\n".join(lines) or nothing)


@command("adepts register", arg("path", complete="directory", type=Path))
def register(options: Options) -> None:
    """Show a workpad in the browser, and tie it to the repository that you are in."""
    from adepts.workpad.files import tree_above

    path = options.path.resolve()
    checkout = tree_above(path) or tree_above(Path.cwd()) or ""
    body = {"path": str(path), "checkout": str(checkout), "host": host_name()}
    show(options, Api().post("/workpads", body))


@command("adepts unregister", arg("path", complete="directory", type=Path))
def unregister(options: Options) -> None:
    """Take a workpad of this host off the list. Its files stay."""
    api = Api()
    path = str(options.path.resolve())
    for each in api.get("/workpads", limit=1000)["items"]:
        if each["host"] == host_name() and each["path"] == path:
            removed = api.post(f"/workpads/{each['id']}/remove")
            show(options, removed, text=f"Removed {path} from the list.")
            return
    raise Problem("no-workpad", f"No workpad is registered at {path} on {host_name()}.")
