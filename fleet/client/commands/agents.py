"""Adding, starting and adopting agents, and giving their runtimes our hooks."""

import json
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from fleet.client.calling import absolute, call, report
from fleet.client.commands.integrations import need_mcp_extra
from fleet.client.http import Api
from fleet.client.output import Options, cell, require_secret, show
from fleet.client.parser import agent_arg, arg, command, flag
from fleet.errors import Problem
from fleet.home import host_name
from fleet.terminal import runtimes

if TYPE_CHECKING:
    from fleet.terminal.runtime import Skill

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


@command("attach", agent_arg("name"))
def attach(options: Options) -> None:
    """Open an agent's pane in this terminal."""
    agent = Api().get(f"/agents/{options.name}")
    if not agent["pane"] or agent["state"] == "gone":
        raise Problem("no-pane", f"{options.name} has no pane: it is {agent['state']}.")
    if agent["host"] != host_name():
        raise Problem("other-host", f"{options.name} runs on {agent['host']}. Attach from there.")
    our_socket = os.environ.pop("TMUX", "").rsplit(",", 2)[0]
    verb = "switch-client" if our_socket == agent["socket"] else "attach-session"
    os.execvp("tmux", ["tmux", "-u", "-S", agent["socket"], verb, "-t", agent["pane"]])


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


def all_skills() -> "list[Skill]":
    from adepts.workpad import texts
    from handoffs.formats import skills

    return [*skills.skills(), *texts.skills()]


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
    show(options, {"notes": notes}, text="\n".join(notes))


@command("uninstall", arg("runtime", help=RUNTIME), PROJECT)
def uninstall(options: Options) -> None:
    """Take out what `install` put in. Without --project, also what `launch` put in worktrees."""
    from fleet.install import uninstall

    runtime = runtimes.get(options.runtime)
    if options.project:
        notes = uninstall.uninstall(runtime, options.project.absolute(), all_skills())
    else:
        notes = uninstall.everywhere(runtime, all_skills(), worktrees_here())
    said = "\n".join(notes) or f"Found nothing of ours for {runtime.label}."
    show(options, {"uninstalled": options.runtime, "notes": notes}, text=said)


def worktrees_here() -> list[Path]:
    """Those of this host's agents, if a server can tell us."""
    try:
        found = list(Api(timeout=5).every("/agents", retired=True))
    except Problem:
        return []
    here = [agent for agent in found if agent["host"] == host_name()]
    return [Path(agent["worktree"]) for agent in here if agent["worktree"]]
