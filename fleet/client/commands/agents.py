"""Adding, starting and adopting agents, giving them our hooks, and putting them in teams."""

import json
import os
import shlex
from contextlib import suppress
from pathlib import Path

from fleet.client.calling import absolute, call, report
from fleet.client.commands.integrations import need_mcp_extra
from fleet.client.commands.service import manage
from fleet.client.http import Api, Json
from fleet.client.output import Options, cell, require_secret, show, show_notes, table
from fleet.client.parser import arg, command, flag, prints
from fleet.errors import Problem
from fleet.home import host_name
from fleet.terminal import runtimes

RUNTIME = ", ".join(runtimes.CHOICES)
ENV = arg("--env", action="append", default=[], metavar="KEY=VALUE", help="stored, so no secrets")
PROJECT = arg(
    "--project",
    type=Path,
    metavar="DIR",
    complete="directory",
    help="for one worktree, not for your user",
)
INHERITED = ("PATH", "WORKPAD_FOLDER")
COLUMNS = ("name", "runtime", "status", "pane", "worktree", "socket")
NONE_FOUND = "No agent runs in your tmux. For a server elsewhere: fleet adopt --socket PATH"
HOW_TO_ADOPT = "To take them on: fleet adopt --all, or fleet adopt --pane %N [--name NAME]"


def host_of(options: Options) -> str:
    """The new agent's host. If that is this one, its worktree must be here."""
    host: str = options.host or host_name()
    worktree = absolute(options.worktree)
    if host == host_name() and worktree and not Path(worktree).is_dir():
        raise Problem("no-such-folder", f"The worktree {worktree} is not a folder.")
    return host


def variables_for(host: str, pairs: list[str]) -> dict[str, str]:
    """On this host, the agent finds programs and settings where the launching shell does."""
    env = {}
    if host == host_name():
        inherited = (*INHERITED, *runtimes.folder_variables())
        env = {name: os.environ[name] for name in inherited if name in os.environ}
    for pair in pairs:
        name, _, value = pair.partition("=")
        env[name] = value
    return env


@command("launch", ENV)
def launch(options: Options) -> None:
    """Add an agent, install its hooks, start it in tmux and bind it.

    Arguments after `--` go to the runtime. An agent whose process has ended is started again.
    """
    argv = [runtimes.get(options.runtime).program, *options.passed_on]
    report(options, call(options, argv=argv, env=variables_for(host_of(options), options.env)))


@command("agent add")
def agent_add(options: Options) -> None:
    agent = call(options, host=host_of(options))
    require_secret(agent, "token", f"fleet token add {options.name} --role agent")
    show(options, agent, "name", "token")


@command("agent command", ENV)
def agent_command(options: Options) -> None:
    """Set what a restart or a wake runs: give the program and its arguments after `--`.

    Without them it keeps its command. With nothing at all, you accept that command as it stands.
    """
    api = Api()
    agent = api.get(f"/agents/{options.name}")
    env = variables_for(agent["host"], options.env)
    runtime = runtimes.get(options.runtime or agent["runtime"])
    if agent["socket"] and runtime.name == agent["runtime"]:  # its account stays its own
        named = [pair.partition("=")[0] for pair in options.env]
        named += INHERITED if options.passed_on else ()
        env = {name: env[name] for name in env if name in named}
    changed = call(options, api, env=env)
    said = f"A restart or a wake of {options.name} now runs: {cell(shlex.join(changed['command']))}"
    show(options, changed, text=said)


@command(
    "install",
    arg("runtime", help=RUNTIME),
    PROJECT,
    flag("--mcp", "also register the MCP server, whose tools then open no dialog"),
    flag("--print", "only print the settings"),
    flag("--share-status-line", "not needed: a status line of your own is always shared"),
)
def install(options: Options) -> None:
    """Merge our hooks and skills into a runtime's settings."""
    from fleet import install
    from fleet.install import hook_lines, mcp_server
    from fleet.install.skills import all_skills

    runtime = runtimes.get(options.runtime)
    if options.print:
        print(json.dumps(runtime.settings(hook_lines.command_for(runtime)), indent=2))
        return
    project = options.project and options.project.absolute()
    if options.mcp:
        need_mcp_extra()
        mcp_server.check(runtime, project)
    notes = install.install(runtime, project, all_skills())
    if options.mcp:
        notes += mcp_server.register(runtime, project)
    show_notes(options, notes)


@command(
    "uninstall",
    arg("runtime", nargs="?", help=RUNTIME),
    PROJECT,
    flag("--all", "every runtime and project, the service and tmux's keys; your data stays"),
)
def uninstall(options: Options) -> int:
    """Take out what `install` put in. Without --project, also what `launch` put in worktrees."""
    from fleet.install import uninstall
    from fleet.install.skills import all_skills

    if bool(options.runtime) == options.all or (options.all and options.project):
        raise Problem("bad-request", "Name one runtime, or pass only --all.")
    if options.all:
        return uninstall_all(options)
    runtime = runtimes.get(options.runtime)
    if options.project:
        notes = uninstall.uninstall(runtime, options.project.absolute(), all_skills())
    else:
        worktrees = []
        with suppress(Problem):  # no server can tell us those of this host's agents
            known = Api(timeout=5).every("/agents", retired=True)
            worktrees = [each["worktree"] for each in known if each["host"] == host_name()]
        notes = uninstall.everywhere(
            runtime, all_skills(), [Path(each) for each in worktrees if each]
        )
    said = "\n".join(notes) or f"Found nothing of ours for {runtime.label}."
    show(options, {"uninstalled": options.runtime, "notes": notes}, text=said)
    return 0


def uninstall_all(options: Options) -> int:
    from fleet.client import identity, leaving
    from fleet.install.skills import all_skills

    identity.require_a_person()
    account = leaving.leave(all_skills(), manage)
    lines = [*(account.removed or ["Found nothing of ours to remove."]), ""]
    if account.failed:
        lines += ["Not removed. Mend this, and run it again:", *map("  {}".format, account.failed)]
    if account.kept:
        lines += ["Kept, as are your backups and exports:", *map("  {}".format, account.kept)]
    lines.append("An agent that is running may call our hooks until you restart it.")
    lines.append("To remove the program: uv tool uninstall fleet-handoffs, or the same with pipx")
    show(options, account._asdict(), text="\n".join(lines))
    return 1 if account.failed else 0


@command(
    "adopt",
    flag("--yes", "with --all: ask nothing, and install the service if it is missing"),
    arg("--alert", default="", metavar="URL", help="with --all: test and keep this destination"),
)
def adopt(options: Options) -> int:
    """List the agents that run in your tmux. With --all or --pane: add, install and bind them.

    At a terminal, --all first offers what is missing: the service, alerts and tmux's keys.
    Exits 1 if one of them could not be adopted.
    """
    from fleet.client import offers
    from fleet.terminal import surroundings

    if options.all:
        offers.make(options)
    elif options.yes or options.alert:
        raise Problem("bad-request", "--yes and --alert go with --all.")
    where = {
        "host": host_name(),
        "socket": absolute(options.socket),
        "folder": surroundings.socket_folder(),
        "current": surroundings.own_socket(),
    }
    only_looking = not (options.all or options.pane or options.name)
    found = Api().get("/adoptions", **where) if only_looking else call(options, **where)

    rows = []
    remarks = []
    for each in found["items"]:
        status = "adopted" if each["adopted"] else "not adopted"
        notes = each["notes"]
        if refusal := each["refusal"]:
            status = "refused"
            notes = [f"{refusal['detail']} ({refusal['code']})"]
        rows.append(each | {"status": status})
        remarks += [f"{each['name']}: {cell(note)}" for note in notes]
    remarks += [f"Not searched: {trouble}" for trouble in found["troubles"]]
    if only_looking and not all(row["adopted"] for row in rows):
        remarks.append(HOW_TO_ADOPT)
    if found["overnight"]:
        remarks.append("\n".join(found["overnight"]))
    listing = table(rows, COLUMNS) if rows else NONE_FOUND
    show(options, found, text="\n\n".join([listing, *remarks]))
    return 1 if any(each["refusal"] for each in found["items"]) else 0


@command("agent lead", flag("--off", "take it away"))
def agent_lead(options: Options) -> None:
    place = call(options, lead=not options.off)
    name = place["name"]
    if not place["lead"]:
        said = f"{name} is no lead. Whatever it had queued for its team is cancelled."
    elif not place["team"]:
        said = f"{name} is a lead with no team yet. Add to it: fleet agent coordinator AGENT {name}"
    else:
        said = f"{name} leads {', '.join(place['team'])}."
    if place["lead"]:
        said += "\nIt has a lead's commands now, and the MCP tools from its next start."
    report(options, place, said)


@prints("agent coordinator")
def who_leads_it(place: Json) -> str:
    name = place["name"]
    if place["directed_by"]:
        return f"{name} is in the team of {place['directed_by']}."
    if place["coordinator"]:
        return f"The coordinator of {name} is {place['coordinator']}, which is no lead."
    return f"{name} has no coordinator."
