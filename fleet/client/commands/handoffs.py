"""Handoffs and transfers, and the settings that govern them."""

import shlex
from pathlib import Path

from fleet.client.calling import call, report, words_for
from fleet.client.commands import EXIT_NEEDS_SOMEONE, EXIT_STILL_WAITING, timeout_arg
from fleet.client.http import Api, Json
from fleet.client.output import Options, cell, field_lines, history_line, show, table
from fleet.client.parser import arg, command, flag, prints
from fleet.client.waiting import Wait
from fleet.errors import Problem

EXITS = {"done": 0, "held": EXIT_NEEDS_SOMEONE, "failed": 1, "cancelled": 1}
WAIT = flag("--wait", "exit 0 done, 3 held, 5 still under way, 1 failed or cancelled")
LARGEST_FILE = 16 * 1024 * 1024


@prints("handoff begin")
def begun(found: Json) -> str:
    head = "\n".join(f"{name}: {found[name]}" for name in ("id", "path", "nonce") if found[name])
    return f"{head}\n\n{found['instructions']}"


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
    lines = [f"Archived as snapshot {found['snapshot']}. {found['next'] or 'Now end your turn.'}"]
    lines += [f"- {warning['message']}" for warning in found["warnings"]]
    lines += [f"- Finding {each['id']}: {each['text']}" for each in found["findings"]]
    if found["findings"]:
        lines.append("The repository wins, unless: fleet handoff keep FINDING --reason WHY")
    show(options, found, text="\n".join(lines))


@command("handoff request", WAIT, timeout_arg(600))
def request(options: Options) -> int:
    return report_workflow(options, "handoff", call(options))


def report_workflow(options: Options, kind: str, found: Json) -> int:
    if options.wait:
        found = Wait(Api(), options.timeout).for_workflow(kind, found)
    report(options, found)
    return EXITS.get(found["state"], EXIT_STILL_WAITING) if options.wait else 0


@command("handoff show")
@command("handoff cancel")
def handoff_show(options: Options) -> None:
    found = call(options)
    lines = [words_for(options, found)]
    if found["dismissed"]:
        lines.append("dismissed: yes")
    lines += [f"refused: {cell(cause['message'])}" for cause in found["causes"]]
    if found.get("moves"):
        lines += ["history:", *map(move_line, found["moves"])]
    report(options, found, "\n".join(lines))


def move_line(move: Json) -> str:
    return history_line(move["created_at"], f"{move['state']:9}", move["text"], move["by"])


@command("handoff list")
def handoff_list(options: Options) -> None:
    found = call(options)
    is_filtered_out = options.state and not found["items"]
    report(options, found, f"No handoff is {options.state.lower()}." if is_filtered_out else None)


@command("sleep")
@command("wake")
def several(options: Options) -> int:
    if not options.agents and not options.all:
        raise Problem("nobody-named", "Name some agents, or add --all.")
    found = call(options)
    report(options, found)
    return int(any(each["state"] == "refused" for each in found["items"]))


@command(
    "autopilot",
    arg("--threshold", help="a share, as 80%%, or tokens, as 200k; 80%% until you set it"),
)
def autopilot(options: Options) -> None:
    """Show or set what happens as a context fills up. What you do not name stays as it is."""
    from handoffs.formats import thresholds

    api = Api()
    share = tokens = None
    if options.threshold is not None:
        share, tokens = thresholds.parse(options.threshold)
    setting = before = api.get("/autopilot", agent=options.agent)
    lines = []
    if options.mode or options.action or options.form or options.threshold is not None:
        setting = call(options, api, threshold=share, threshold_tokens=tokens)
        if setting == before:  # an agent may now differ from the fleet, or follow it, all the same
            lines.append("What is in force is as it was.")
    threshold = thresholds.Threshold(setting["threshold"], setting["threshold_tokens"])
    readable = setting | {"threshold": threshold}
    if sooner := setting["sooner_at_tokens"]:
        readable["threshold"] = f"{threshold} or {thresholds.Threshold(tokens=sooner)}"
    lines += field_lines(readable, "mode", "threshold", "action", "form", "paused")
    report(options, setting, "\n".join(lines))


@prints("anchor set")
def anchor_set(anchor: Json) -> str:
    where = f"{anchor['name']} in {anchor['repository']}"
    if anchor["argv"]:
        return f"{where} is probed with: {shlex.join(anchor['argv'])}"
    return f"There is now no anchor {where}."


@prints("anchor list")
def anchor_list(found: Json) -> str:
    rows = [anchor | {"command": shlex.join(anchor["argv"])} for anchor in found["items"]]
    if not rows:
        return "None. See `fleet anchor set -h`."
    return table(rows, ("repository", "name", "command"))


@command("transfer", WAIT, timeout_arg(900))
def transfer(options: Options) -> int | None:
    if not options.taker and not options.to_runtime:  # a giver leaves its own name out
        options.giver, options.taker = "", options.giver
    return send_work(options)


@command("spool send", WAIT, timeout_arg(900))
def send_work(options: Options) -> int:
    found = call(options)
    if found.get("instructions"):  # it is the caller that has to act next, so it does not wait
        report(options, found, f"{words_for(options, found)}\n\n{found['instructions']}")
        return 0
    return report_workflow(options, "transfer", found)


@command("transfers show")
def transfers_show(options: Options) -> None:
    found = call(options)
    lines = [words_for(options, found), "history:", *map(move_line, found["moves"])]
    report(options, found, "\n".join(lines))


@prints("transfers briefing")
def briefing(found: Json) -> str:
    if not found["briefing"]:
        detail = f"Transfer {found['id']} is {found['state']}, and has handed nothing over."
        raise Problem("not-found", detail, 404)
    return str(found["briefing"])
