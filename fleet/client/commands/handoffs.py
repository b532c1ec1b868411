import sys
from pathlib import Path

from fleet.client.commands import AGENT, HOST
from fleet.client.http import Api, Json
from fleet.client.output import read_input, show, show_table
from fleet.client.parser import Options, arg, command, flag
from fleet.errors import Problem
from fleet.home import host_name

ACTIONS = ["compact", "clear", "restart", "sleep"]
ACTION = arg("--action", choices=ACTIONS, default="compact")
FORM = arg("--form", choices=["standard", "extended"], default="standard")
SEVERAL = (arg("names", nargs="*", metavar="NAME"), flag("--all", "the whole fleet"))
SUMMARY = ("id", "agent", "action", "state", "reason", "detail", "next")
ID = arg("id", type=int)
LARGEST_FILE = 16 * 1024 * 1024


@command("handoff begin", ACTION, FORM)
def begin(options: Options) -> None:
    """As an agent: begin a handoff, and learn the path and the nonce."""
    found = Api().post("/handoffs", {"action": options.action, "form": options.form})
    head = "\n".join(f"{name}: {found[name]}" for name in ("id", "path", "nonce") if found[name])
    show(options, found, text=f"{head}\n\n{found['instructions']}")


@command("handoff commit", arg("file", nargs="?", help="only for an agent without a worktree"))
def commit(options: Options) -> None:
    """As an agent: submit the staged snapshot. Exits 1, with the causes, if it is refused."""
    from fleet.repo import staging

    api = Api()
    if api.get("/whoami")["role"] != "agent":
        raise Problem("not-an-agent", "Only an agent commits a handoff. Set its FLEET_TOKEN.")
    if not (latest := api.get("/handoffs", limit=1)["items"]):
        raise Problem("no-handoff", "No handoff has begun. Run `fleet handoff begin` first.")
    path = str(Path(options.file).absolute()) if options.file else latest[0]["path"]
    if not path:
        raise Problem("file-needed", "You have no worktree, so name the file to commit.")
    staged = staging.read(Path(path), LARGEST_FILE)
    facts = {
        "path": latest[0]["path"] and path,
        "age": staged and staged.age,
        "missing": not staged,
    }
    found = api.post(
        f"/handoffs/{latest[0]['id']}/snapshot", staged.content if staged else b"", **facts
    )
    lines = [f"Archived as snapshot {found['snapshot']}. {found['next'] or 'Now end your turn.'}"]
    lines += [f"- {warning['message']}" for warning in found["warnings"]]
    lines += [f"- Finding {each['id']}: {each['text']}" for each in found["findings"]]
    if found["findings"]:
        lines.append("The repository wins, unless: fleet handoff keep FINDING --reason WHY")
    show(options, found, text="\n".join(lines))


@command("handoff keep", arg("finding", type=int), arg("--reason", required=True))
def keep(options: Options) -> None:
    """Keep what the snapshot says, although the repository disagrees."""
    body = {"keep": "agent", "reason": options.reason}
    show(options, Api().post(f"/findings/{options.finding}", body), "text")


@command(
    "handoff request",
    arg("name"),
    ACTION,
    FORM,
    arg("--runtime", default="", help="to restart under"),
)
def request(options: Options) -> None:
    """Ask an agent for a snapshot, then run the cycle."""
    body = {"agent": options.name} | {f: getattr(options, f) for f in ("action", "form", "runtime")}
    show(options, Api().post("/handoffs", body), *SUMMARY)


@command("handoff show", ID)
def handoff_show(options: Options) -> None:
    """Show a handoff's state."""
    found = Api().get(f"/handoffs/{options.id}")
    refused = {"refused": [cause["message"] for cause in found["causes"]]}
    show(options, found if options.json else found | refused, *SUMMARY, "refused")


@command("handoff list", AGENT, arg("--state", default=""))
def handoff_list(options: Options) -> None:
    """List the latest handoffs."""
    found = Api().get("/handoffs", agent=options.agent, state=options.state)["items"]
    show_table(options, found, *SUMMARY[:5], empty="No handoffs. Try `fleet handoff request NAME`.")


@command("handoff retry", ID)
def retry(options: Options) -> None:
    """Try a held handoff's step again."""
    show(options, Api().post(f"/handoffs/{options.id}/retry"), *SUMMARY)


@command("handoff cancel", ID)
def cancel(options: Options) -> None:
    """End a handoff. Its snapshot, if any, stays in the archive."""
    show(options, Api().post(f"/handoffs/{options.id}/cancel"), *SUMMARY)


@command("brief", AGENT)
def brief(options: Options) -> None:
    """Print a briefing. Reading it consumes nothing."""
    found = Api().get("/briefing", agent=options.agent)
    show(options, found, text=found["text"])


def several(options: Options, route: str, **more: str) -> int:
    if not options.names and not options.all:
        raise Problem("nobody-named", "Name some agents, or add --all.")
    found = Api().post(route, {"agents": options.names, "all": options.all, **more})["items"]
    show_table(options, found, "id", "agent", "state", "detail", "next", empty="No agent applies.")
    return int(any(each["state"] == "refused" for each in found))


@command("sleep", *SEVERAL)
def sleep(options: Options) -> int:
    """Have agents write a snapshot, and then end their processes."""
    return several(options, "/sleep")


@command("wake", *SEVERAL, arg("--runtime", default="", help="to wake under"))
def wake(options: Options) -> int:
    """Start sleeping agents again, each with its briefing."""
    return several(options, "/wake", runtime=options.runtime)


@command(
    "autopilot",
    arg("mode", nargs="?", choices=["off", "advise", "handoff", "inherit"]),
    arg("--agent", default="", metavar="NAME", help="the whole fleet by default"),
    arg("--threshold", type=int, default=80, metavar="PERCENT"),
    ACTION,
    FORM,
)
def autopilot(options: Options) -> None:
    """Show or set what happens as a context fills up."""
    body = {
        name: getattr(options, name) for name in ("agent", "mode", "threshold", "action", "form")
    }
    api = Api()
    show(
        options,
        api.post("/autopilot", body)
        if options.mode
        else api.get("/autopilot", agent=options.agent),
    )


@command("anchor set", arg("agent", help="any agent of the repository"), arg("name"))
def anchor_set(options: Options) -> None:
    """Probe a fact of a repository with the command after `--`. With none, stop probing it."""
    body = {"agent": options.agent, "name": options.name, "argv": options.passed_on}
    show(options, Api().post("/anchors", body))


@command("anchor list")
def anchor_list(options: Options) -> None:
    """List the project anchors."""
    found = Api().get("/anchors")["items"]
    show_table(
        options, found, "repository", "name", "argv", empty="None. See `fleet anchor set -h`."
    )


def place(options: Options) -> Json:
    return {
        "agent": options.agent,
        "worktree": str(Path.cwd()),
        "host": options.host or host_name(),
    }


@command(
    "spool create",
    arg("draft", help="a Markdown file, or - for standard input"),
    arg("--resolve", action="append", default=[], metavar="N=CHOICE"),
    flag("--default", "let the repository win, and mark the rest unverified"),
    flag("--compacted", "the context that wrote it had been compacted"),
    AGENT,
    HOST,
)
def spool_create(options: Options) -> None:
    """Check a draft against the repository, and save it as a spool."""
    from fleet.markup.lines import decode

    body = {"draft": decode(read_input(options.draft)), "compacted": options.compacted}
    resolve = [*options.resolve, *["default"] * options.default]
    found = Api().post("/spools", body | place(options) | {"resolve": resolve})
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
