import shlex
from pathlib import Path

from fleet.client.commands import AGENT, EXIT_NEEDS_SOMEONE, EXIT_STILL_WAITING, timeout_arg
from fleet.client.http import Api, Json
from fleet.client.output import cell, field_lines, local_time, show, show_effect, show_table
from fleet.client.parser import Options, agent_arg, arg, command, flag
from fleet.client.waiting import Wait
from fleet.errors import Problem
from handoffs.actions import Action
from handoffs.formats import thresholds

ACTIONS = [action.value for action in Action.requestable()]
ACTION = arg("--action", choices=ACTIONS, default="compact")
FORMS = ["standard", "extended"]
FORM = arg("--form", choices=FORMS, default="standard")
SEVERAL = (agent_arg("names", nargs="*", metavar="NAME"), flag("--all", "the whole fleet"))
SUMMARY = ("id", "agent", "action", "state", "reason", "detail", "next")
ID = arg("id", type=int)
EXITS = {"done": 0, "held": EXIT_NEEDS_SOMEONE, "failed": 1, "cancelled": 1}
LARGEST_FILE = 16 * 1024 * 1024


@command("handoff begin", ACTION, FORM)
def begin(options: Options) -> None:
    """As an agent: begin a handoff, and learn the path and the nonce."""
    found = Api().post("/handoffs", {"action": options.action, "form": options.form})
    head = "\n".join(f"{name}: {found[name]}" for name in ("id", "path", "nonce") if found[name])
    show(options, found, text=f"{head}\n\n{found['instructions']}")


@command(
    "handoff commit",
    arg("file", nargs="?", complete="file", help="only for an agent without a worktree"),
)
def commit(options: Options) -> None:
    """As an agent: submit the staged snapshot. Exits 1, with the causes, if it is refused."""
    from fleet.repo import staging

    api = Api()
    if api.get("/whoami")["role"] != "agent":
        raise Problem("not-an-agent", "Only an agent commits a handoff. Set its FLEET_TOKEN.")
    latest = api.get("/handoffs", limit=1)["items"]
    if not latest:
        raise Problem("no-handoff", "No handoff has begun. Run `fleet handoff begin` first.")
    handoff = latest[0]
    path = str(Path(options.file).absolute()) if options.file else handoff["path"]
    if not path:
        raise Problem("file-needed", "You have no worktree, so name the file to commit.")
    staged = staging.read(Path(path), LARGEST_FILE)
    found = api.post(
        f"/handoffs/{handoff['id']}/snapshot",
        staged.content if staged else b"",
        path=path if handoff["path"] else "",
        age=staged.age if staged else None,
        missing=not staged,
    )
    show(options, found, text=receipt(found))


def receipt(found: Json) -> str:
    lines = [f"Archived as snapshot {found['snapshot']}. {found['next'] or 'Now end your turn.'}"]
    lines += [f"- {warning['message']}" for warning in found["warnings"]]
    lines += [f"- Finding {each['id']}: {each['text']}" for each in found["findings"]]
    if found["findings"]:
        lines.append("The repository wins, unless: fleet handoff keep FINDING --reason WHY")
    return "\n".join(lines)


@command("handoff keep", arg("finding", type=int), arg("--reason", required=True))
def keep(options: Options) -> None:
    """Keep what the snapshot says, although the repository disagrees."""
    body = {"keep": "agent", "reason": options.reason}
    show(options, Api().post(f"/findings/{options.finding}", body), "text")


@command(
    "handoff request",
    agent_arg("name"),
    ACTION,
    FORM,
    arg("--runtime", default="", help="to restart under"),
    flag("--wait", "exit 0 done, 3 held, 5 still under way, 1 failed or cancelled"),
    timeout_arg(600),
)
def request(options: Options) -> int:
    """Ask an agent for a snapshot, then run the cycle."""
    body = {
        "agent": options.name,
        "action": options.action,
        "form": options.form,
        "runtime": options.runtime,
    }
    api = Api()
    found = api.post("/handoffs", body)
    if options.wait:
        found = Wait(api, options.timeout).for_handoff(found)
    show(options, found, *SUMMARY)
    return EXITS.get(found["state"], EXIT_STILL_WAITING) if options.wait else 0


@command("handoff show", ID)
def handoff_show(options: Options) -> None:
    """Show a handoff's state, and every move that it has made."""
    found = Api().get(f"/handoffs/{options.id}")
    lines = summary(found)
    lines += [f"refused: {cell(cause['message'])}" for cause in found["causes"]]
    if found["moves"]:
        lines += ["history:", *map(history_line, found["moves"])]
    show(options, found, text="\n".join(lines))


def summary(handoff: Json) -> list[str]:
    lines = field_lines(handoff, *SUMMARY)
    if handoff["dismissed"]:
        lines.append("dismissed: yes")
    return lines


def history_line(move: Json) -> str:
    line = f"  {local_time(move['created_at'])}  {move['state']:9}  {cell(move['text'])}"
    return f"{line} (by {move['by']})" if move["by"] else line


@command(
    "handoff list", AGENT, arg("--state", default="", type=str.lower, help="such as held or failed")
)
def handoff_list(options: Options) -> None:
    """List the latest handoffs."""
    found = Api().get("/handoffs", agent=options.agent, state=options.state)["items"]
    empty = "No handoffs. Try `fleet handoff request NAME`."
    if options.state:
        empty = f"No handoff is {options.state}."
    show_table(options, found, *SUMMARY[:5], "created_at", empty=empty)


@command("handoff retry", ID)
def retry(options: Options) -> None:
    """Try a held handoff's step again."""
    show(options, Api().post(f"/handoffs/{options.id}/retry"), *SUMMARY)


@command("handoff cancel", ID)
def cancel(options: Options) -> None:
    """End a handoff, or dismiss one that has failed. Its snapshot stays in the archive."""
    found = Api().post(f"/handoffs/{options.id}/cancel")
    show(options, found, text="\n".join(summary(found)))


@command("brief", AGENT)
def brief(options: Options) -> None:
    """Print a briefing. Reading it consumes nothing."""
    found = Api().get("/briefing", agent=options.agent)
    show(options, found, text=found["text"])


def several(options: Options, route: str, **more: str) -> int:
    if not options.names and not options.all:
        raise Problem("nobody-named", "Name some agents, or add --all.")
    found = Api().post(route, {"agents": options.names, "all": options.all, **more})["items"]
    nobody = "asleep" if route == "/wake" else "running in a pane"
    empty = f"Nothing changed. No agent is {nobody}."
    show_table(options, found, "id", "agent", "state", "detail", "next", empty=empty)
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
    agent_arg("--agent", default="", metavar="NAME", help="the whole fleet by default"),
    arg("--threshold", help="a share, as 80%%, or tokens, as 200k; 80%% until you set it"),
    arg("--action", choices=ACTIONS, help="compact until you set it"),
    arg("--form", choices=FORMS, help="standard until you set it"),
)
def autopilot(options: Options) -> None:
    """Show or set what happens as a context fills up. What you do not name stays as it is."""
    api = Api()
    given = {name: getattr(options, name) for name in ("mode", "action", "form")}
    if options.threshold is not None:
        given["threshold"], given["threshold_tokens"] = thresholds.parse(options.threshold)
    named = {name: value for name, value in given.items() if value is not None}
    before = api.get("/autopilot", agent=options.agent)
    if not named:
        show(options, before, text=autopilot_lines(before))
        return
    setting = api.post("/autopilot", {"agent": options.agent, **named})
    said = autopilot_lines(setting)
    if setting == before:  # an agent may now differ from the fleet, or follow it, all the same
        said = f"What is in force is as it was.\n{said}"
    show(options, setting, text=said)


def autopilot_lines(setting: Json) -> str:
    threshold = thresholds.Threshold(setting["threshold"], setting["threshold_tokens"])
    readable = setting | {"threshold": threshold}
    return "\n".join(field_lines(readable, "mode", "threshold", "action", "form", "paused"))


@command("anchor set", agent_arg("agent", help="any agent of the repository"), arg("name"))
def anchor_set(options: Options) -> None:
    """Probe a fact of a repository with the command after `--`. With none, stop probing it."""
    body = {"agent": options.agent, "name": options.name, "argv": options.passed_on}
    api = Api()
    before = api.get("/anchors")["items"]
    anchor = api.post("/anchors", body)
    where = f"{anchor['name']} in {anchor['repository']}"
    if anchor["argv"]:
        said = f"{where} is probed with: {shlex.join(anchor['argv'])}"
        show_effect(options, anchor, anchor not in before, said)
    else:
        names = [each["name"] for each in before if each["repository"] == anchor["repository"]]
        show_effect(options, anchor, anchor["name"] in names, f"There is now no anchor {where}.")


@command("anchor list")
def anchor_list(options: Options) -> None:
    """List the project anchors."""
    found = Api().get("/anchors")["items"]
    if not options.json:
        found = [anchor | {"command": shlex.join(anchor["argv"])} for anchor in found]
    empty = "None. See `fleet anchor set -h`."
    show_table(options, found, "repository", "name", "command", empty=empty)
