import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from fleet.client.commands import HOST
from fleet.client.http import Api, Json
from fleet.client.output import read_input, show, show_table
from fleet.client.parser import Options, arg, command, flag
from fleet.errors import Problem
from fleet.home import host_name
from fleet.terminal import runtimes

if TYPE_CHECKING:
    from fleet.terminal.runtime import Skill

RUNTIME = ", ".join(runtimes.CHOICES)
DESCRIPTION = (
    arg("name"),
    arg("--coordinator", default="", metavar="NAME"),
    arg("--role", default="", help="such as implementer or reviewer"),
    HOST,
)
ENV = arg("--env", action="append", default=[], metavar="KEY=VALUE", help="stored, so no secrets")
PROJECT = arg("--project", type=Path, metavar="DIR", help="for one worktree, not for your user")
SUMMARY = ("name", "runtime", "state", "worktree", "socket", "pane")


def absolute(path: str) -> str:
    return path and os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111


def add_agent(api: Api, options: Options) -> Json:
    here = options.host in ("", host_name())
    worktree = absolute(options.worktree)
    if here and worktree and not Path(worktree).is_dir():
        raise Problem("no-such-folder", f"The worktree {worktree} is not a folder.")
    body = {field: getattr(options, field) for field in ("name", "runtime", "coordinator", "role")}
    return api.post("/agents", body | {"worktree": worktree, "host": options.host or host_name()})


def set_command(api: Api, agent: Json, runtime: str, argv: list[str], pairs: list[str]) -> Json:
    """On this host, the agent gets the PATH of the shell that launched it."""
    inherited = ("PATH", "WORKPAD_FOLDER") if agent["host"] == host_name() else ()
    env = {name: os.environ[name] for name in inherited if name in os.environ}
    env |= dict(pair.partition("=")[::2] for pair in pairs)
    return api.post(
        f"/agents/{agent['name']}/command", {"runtime": runtime, "argv": argv, "env": env}
    )


@command(
    "launch",
    *DESCRIPTION,
    arg("--runtime", required=True, help=RUNTIME),
    arg("--worktree", required=True, metavar="DIR"),
    arg("--socket", default="", metavar="PATH", help="a tmux socket; the service's own by default"),
    ENV,
)
def launch(options: Options) -> None:
    """Add an agent, install its hooks, start it in tmux and bind it.

    Arguments after `--` go to the runtime. An agent whose process has ended is started again.
    """
    api, program = Api(), runtimes.get(options.runtime).program
    try:
        agent = add_agent(api, options)
    except Problem as problem:
        if problem.code != "name-taken":
            raise
        agent = api.get(f"/agents/{options.name}")
        same = (agent["runtime"], agent["worktree"]) == (
            options.runtime,
            absolute(options.worktree),
        )
        if not same or agent["state"] not in ("unbound", "exited", "gone", "asleep"):
            raise
    set_command(api, agent, options.runtime, [program, *options.passed_on], options.env)
    found = api.post(f"/agents/{options.name}/launch", {"socket": absolute(options.socket)})
    said = f"{options.name} runs in pane {found['pane']}. To open it: fleet attach {options.name}"
    show(options, found, text=said)


@command("attach", arg("name"))
def attach(options: Options) -> None:
    """Open an agent's pane in this terminal."""
    agent = Api().get(f"/agents/{options.name}")
    if not agent["pane"] or agent["state"] == "gone":
        raise Problem("no-pane", f"{options.name} has no pane: it is {agent['state']}.")
    if agent["host"] != host_name():
        raise Problem("other-host", f"{options.name} runs on {agent['host']}. Attach from there.")
    inside = os.environ.pop("TMUX", "").rsplit(",", 2)[0] == agent["socket"]
    verb = "switch-client" if inside else "attach-session"
    os.execvp("tmux", ["tmux", "-u", "-S", agent["socket"], verb, "-t", agent["pane"]])


@command(
    "agent add",
    *DESCRIPTION,
    arg("--runtime", required=True, help=f"{RUNTIME}; manual for one outside tmux"),
    arg("--worktree", default="", metavar="DIR"),
)
def agent_add(options: Options) -> None:
    """Register an agent. Its token is shown once."""
    show(options, add_agent(Api(), options), "name", "token")


@command(
    "agent bind",
    arg("name"),
    arg("--socket", required=True, metavar="PATH", help="tmux display -p '#{socket_path}'"),
    arg("--pane", required=True, metavar="%N", help="tmux display -p '#{pane_id}'"),
)
def agent_bind(options: Options) -> None:
    """Adopt a runtime that already runs in a pane."""
    body = {"socket": absolute(options.socket), "pane": options.pane}
    show(options, Api().post(f"/agents/{options.name}/bind", body), *SUMMARY)


@command("agent command", arg("name"), arg("--runtime", default="", help="its own by default"), ENV)
def agent_command(options: Options) -> None:
    """Set what a restart or a wake runs: give the program and its arguments after `--`."""
    api = Api()
    agent = api.get(f"/agents/{options.name}")
    show(
        options, set_command(api, agent, options.runtime, options.passed_on, options.env), *SUMMARY
    )


@command("agent list", flag("--all", "retired ones too"))
def agent_list(options: Options) -> None:
    """List agents and their states."""
    found = Api().every("/agents", retired=options.all)
    columns = ("name", "runtime", "state", "context_percent", "pane", "worktree")
    show_table(options, found, *columns, empty="No agents. Start one with `fleet launch`.")


@command("agent retire", arg("name"))
def agent_retire(options: Options) -> None:
    """End an agent's tokens and keep its history. Its process is left running."""
    show(options, Api().post(f"/agents/{options.name}/retire"), "name", "state")


def all_skills() -> "list[Skill]":
    from adepts.workpad import texts
    from handoffs.formats import skills

    return [*skills.skills(), *texts.skills()]


@command(
    "install",
    arg("runtime", help=RUNTIME),
    PROJECT,
    flag("--print", "only print the settings"),
    flag("--share-status-line", "read context use from the input of your own status line"),
)
def install(options: Options) -> None:
    """Merge our hooks and skills into a runtime's settings."""
    from fleet.terminal import install

    runtime = runtimes.get(options.runtime)
    if options.print:
        print(json.dumps(runtime.settings(install.hook_command(runtime)), indent=2))
        return
    project = options.project and options.project.absolute()
    notes = install.install(runtime, project, all_skills(), options.share_status_line)
    show(options, {"notes": notes}, text="\n".join(notes))


@command("uninstall", arg("runtime", help=RUNTIME), PROJECT)
def uninstall(options: Options) -> None:
    """Take out what `install` put in."""
    from fleet.terminal import install

    project = options.project and options.project.absolute()
    install.uninstall(runtimes.get(options.runtime), project, all_skills())
    show(options, {"uninstalled": options.runtime})


@command(
    "screen",
    arg("file", help="the output of `tmux capture-pane -p -e`, or - for standard input"),
    arg("--runtime", required=True, help=RUNTIME),
    arg("--title", default=""),
    arg("--command", default="", help="the pane's current command"),
    arg("--cursor", metavar="X,Y,FLAG"),
)
def screen(options: Options) -> None:
    """Read a captured screen, as the worker would. Needs no server."""
    import re

    from fleet.terminal.screen import Cursor, PaneState, Reading, Screen

    runtime, cursor = runtimes.get(options.runtime), None
    if options.cursor:
        if not (numbers := re.fullmatch(r"(\d+), *(\d+), *([01])", options.cursor)):
            raise Problem("bad-cursor", "Give the cursor as X,Y,FLAG, such as 2,27,0.")
        cursor = Cursor(int(numbers[1]), int(numbers[2]), numbers[3] == "1")
    capture = read_input(options.file).decode("utf-8-sig", errors="replace")
    if re.fullmatch(r"-?(ba|z|da|k|c|tc|fi|a)?sh|nu|pwsh", options.command):
        reading = Reading(PaneState.EXITED)
    elif re.fullmatch(rf"|node|bun|[\d.]+|{runtime.program}\S*", options.command):
        reading = runtime.read(Screen(capture, options.title, cursor))
    else:
        reading = Reading(PaneState.UNKNOWN)
    show(options, {"state": reading.state, "composer": reading.composer})
