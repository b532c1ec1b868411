"""Guarantee 8: an agent comes back as it was, or waits for a person.

`remember` reads how its process was started. The command goes into the agent's row, and the rest
into a private file on this host. `next_start` makes the same of them again, or refuses.
"""

import json
import os
import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from django.conf import settings

from fleet import agents
from fleet.agents import modes, panes, whereabouts
from fleet.errors import Problem
from fleet.home import write_file
from fleet.models import Agent, Binding
from fleet.terminal import machine, recipes, runtimes, withholding
from fleet.terminal.command_lines import plain_name, value_of
from fleet.terminal.processes import UNREADABLE, Process
from fleet.terminal.recipes import Recipe
from fleet.terminal.runtime import AS_STARTED, UNKNOWN_MODE, Runtime
from fleet.terminal.tmux import Pane, Tmux, TmuxError
from fleet.text import is_storable

# These look secret, but belong to one login, terminal or shell. An agent loses nothing with them.
OF_ONE_LOGIN = re.compile(
    r"_.*|(ALACRITTY|ATUIN|DBUS|DIRENV|GHOSTTY|GNOME|HYPRLAND|KITTY|KONSOLE|P9K|TERMINATOR)_.*"
    r"|(VSCODE|WEZTERM|WT|XDG)_.*|.*(SESSION|SESSION_KEY|SESSIONID|_SOCK|ASKPASS)"
    r"|.*(HISTORY|INVOCATION|SESSION|STARTUP|TRACE)_ID"
)
OF_ONE_BOOT = (
    rf"{OF_ONE_LOGIN.pattern}|(SSH|TERM|FNM|LC)_.*|PATH|PS1|TMPDIR|DISPLAY|XAUTHORITY|WINDOWID"
)
ROUND_SECONDS = 30  # each of a host's workers must have read a process before it crashes

read_here: set[str] = set()  # the keys of the processes whose secrets this worker holds


class Start(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    folder: str
    is_exact: bool  # it gets no variable but these
    mode: str  # the one that `argv` pins, if any


class NotAsItWas(Problem):
    def __init__(self, why: str, mend: str) -> None:
        super().__init__("not-as-it-was", f"It would not come back as it was. {why} {mend}", 409)


# Remembering


def file_of(agent: Agent) -> Path:
    return Path(settings.FLEET_HOME, "recipes", f"{agent.name}.json")


def kept(agent: Agent) -> Recipe | None:
    with suppress(FileNotFoundError, ValueError, TypeError):  # a damaged record is none
        return Recipe(**json.loads(file_of(agent).read_text()))
    return None


def remember(agent: Agent, running: Binding, learn_command: bool = False) -> None:
    """Read its process and its place once. A crash leaves nothing to read from."""
    if read_process(agent, running, learn_command):
        whereabouts.note(running)


def read_process(agent: Agent, running: Binding, learn_command: bool = False) -> bool:
    """Whether it was read just now."""
    if running.process_key in read_here and not learn_command:
        return False
    runtime = runtimes.get(running.runtime)
    recipe = Recipe.of(panes.process_of(running), runtime, running.server_pid)
    if not recipe:
        return False
    before = kept(agent)
    was_read_in_part = not (before or agent.command_given_at)  # as after an upgrade or a restore
    if learn_command or (was_read_in_part and runtime.name in agent.launch_commands):
        adopt_command(agent, runtime, recipe)
    if not before or before.process != recipe.process:
        keep(agent, recipe)
    read_here.add(running.process_key)
    return True


def keep(agent: Agent, recipe: Recipe) -> None:
    write_file(file_of(agent), json.dumps(recipe._asdict()))


def remember_start(agent: Agent, process: Process, tmux: Tmux, pane: Pane, how: Start) -> None:
    """Without what a script of the operator's has exported since. It will do that again, or not."""
    recipe = Recipe.of(process, agent.terminal, pane.server[0])
    if recipe:
        names = [] if how.is_exact else tmux.variable_names(pane.id)
        inherited = {name: recipe.env[name] for name in names if name in recipe.env}
        keep(agent, recipe._replace(env=inherited | recipes.lasting_variables(how.env)))


def remember_all() -> None:
    """A worker starts with this, so it asks nothing of tmux, which may hang."""
    for agent in agents.everyone().filter(binding__socket__host=settings.FLEET_HOST):
        assert agent.binding
        read_process(agent, agent.binding)
    for agent in Agent.objects.filter(host=settings.FLEET_HOST).exclude(retired_at=None):
        file_of(agent).unlink(missing_ok=True)


def adopt_command(agent: Agent, runtime: Runtime, recipe: Recipe) -> None:
    """From now on it starts as this process did, and not as an earlier one."""
    if not is_storable([recipe.command, recipe.places]):
        recipe = recipe._replace(command=[], env={}, doubt="Its command line is not UTF-8.")
    commands = {name: argv for name, argv in agent.launch_commands.items() if name != runtime.name}
    if recipe.command:
        commands[runtime.name] = recipe.command
    still_given = {
        name: value
        for name, value in agent.launch_env.items()
        if name not in recipes.place_variables()
        and recipe.env.get(name, value) in (value, withholding.mark_of(value))
    }
    places = {name: withholding.filled_in(value) for name, value in recipe.places.items()}
    agent.change(
        launch_commands=commands,
        launch_env=still_given | places,
        launch_doubt=recipe.doubt,
        command_given_at=None,
    )


# Starting again


def next_start(agent: Agent, runtime_name: str = "", conversation: str | None = None) -> Start:
    """With a `conversation`, even an empty one, it is a revival. That drops a first prompt."""
    runtime = runtimes.get(runtime_name or agent.runtime)
    agents.need_launch_command(agent, runtime.name)
    # Another program's start of it is no model for ours, unless a person has chosen a mode there.
    last = agent.bindings.exclude(is_unlike=True, mode_at=None).order_by("pk").last()
    recipe = kept(agent) if last else None
    if recipe:
        find_programs_again(agent, runtime, recipe)
    argv: list[str] = agent.launch_commands[runtime.name]
    if not shutil.which(argv[0], path=agent.launch_env.get("PATH")):
        detail = f"{argv[0]} is not on the PATH on {agent.host}. Install it, and try again."
        raise Problem("program-missing", detail, 409)
    if last:
        check_surroundings(agent, runtime, recipe)
    env = runtime.unattended_variables | (recipe.env_of_today if recipe else {}) | agent.launch_env
    argv, env = with_secrets(agent, argv, env)
    mode = ""
    if last and last.runtime == runtime.name:
        pinned = in_its_mode(agent, last, argv, resumes=bool(conversation))
        argv, mode = (pinned, last.mode) if pinned else (argv, "")
    if conversation is not None:
        argv = runtime.revival_command(argv, conversation)
    folder = recipe.folder if recipe and starts_alike(recipe, argv, runtime) else agent.worktree
    for needed in (agent.worktree, folder):
        if last and not Path(needed).is_dir():
            detail = f"Its worktree, {needed}, is gone. Use: `fleet agent move {agent} DIR`."
            raise Problem("worktree-gone", detail, 409)
    return Start(runtime.unattended(argv), env, folder, bool(recipe and recipe.env), mode)


def find_programs_again(agent: Agent, runtime: Runtime, recipe: Recipe) -> None:
    """An update or a reboot may take a program's path away. It is then looked for by its name."""
    argv: list[str] = list(agent.launch_commands[runtime.name])
    path = agent.launch_env.get("PATH") or recipe.env.get("PATH") or os.environ.get("PATH", "")
    programs = {0}
    if not runtime.runs(argv):  # a wrapper, and then the runtime
        inner = [at for at, word in enumerate(argv) if runtime.runs([word])]
        has_its_own = any(shutil.which(argv[at], path=path) for at in inner)
        programs.update([] if has_its_own else inner[-1:])
    # A path that no process was seen to run may be of a script that makes a sandbox.
    lost = [
        at
        for at in programs
        if not shutil.which(argv[at], path=path)
        and ("/" not in argv[at] or argv[at] in recipe.command)
    ]
    if not lost:
        return
    names = {at: Path(argv[at]).name for at in lost}
    if not all(shutil.which(name, path=path) for name in names.values()):
        known = {
            name: value for name, value in recipe.env.items() if not withholding.MARK.search(value)
        }
        # With TMUX set, a profile that starts tmux does not.
        today = recipes.shells_path(known | {"TMUX": f"{agent.socket_path},0,0"})
        folders = os.pathsep.join([path, today, os.environ.get("PATH", "")]).split(os.pathsep)
        path = os.pathsep.join(dict.fromkeys(filter(os.path.isdir, folders)))
    for at, name in names.items():
        found = shutil.which(name, path=path)
        if not found:
            return
        argv[at] = found if "/" in argv[at] else name
    agent.change(
        launch_commands=agent.launch_commands | {runtime.name: argv},
        launch_env=agent.launch_env | {"PATH": path},
    )


def differences(agent: Agent, before: Binding) -> list[str]:
    """How its process, which another program has started, is unlike the one before."""
    now, runtime, was = agent.binding, agent.terminal, kept(agent)
    recipe = now and Recipe.of(panes.process_of(now), runtime, now.server_pid)
    if not (now and recipe and was and recipe.command):
        return ["command"]

    def words(command: list[str]) -> list[str]:
        """Wherever its programs are today. A mode that was seen says more than its flags."""
        seen = () if now.mode == AS_STARTED else runtime.mode_flags
        flags = runtime.flags.without(seen, runtime.unattended(command))
        return [runtime.program if runtime.runs([each]) else each for each in flags]

    names = (was.env.keys() | recipe.env.keys()) - runtime.unattended_variables.keys()
    lasting = (name for name in names if not re.fullmatch(OF_ONE_BOOT, name))
    return [
        *(["command"] if words(recipe.command) != words(was.command) else []),
        *(["mode"] if now.mode != before.mode or now.mode == UNKNOWN_MODE else []),
        *sorted(name for name in lasting if recipe.env.get(name) != was.env.get(name)),
    ]


def starts_alike(recipe: Recipe, argv: list[str], runtime: Runtime) -> bool:
    """Another program, or a flag that names a folder, is meant from the agent's worktree."""
    is_same_program = [*map(plain_name, recipe.command[:1])] == [plain_name(argv[0])]
    return is_same_program and not value_of(runtime.folder_flags, argv)


def vouching(agent: Agent) -> str:
    command = f"fleet agent command {agent}"
    return f"`{command}` shows its command and accepts it. Or: `{command} -- PROGRAM ARGS`."


def check_surroundings(agent: Agent, runtime: Runtime, recipe: Recipe | None) -> None:
    if agent.launch_doubt and runtime.name == agent.runtime:
        raise NotAsItWas(agent.launch_doubt, vouching(agent))
    if not recipe and not agent.command_given_at:
        why = "This host has no record of its variables, or of a sandbox round it."
        raise NotAsItWas(why, vouching(agent))
    if recipe and recipe.tmux_is_confined:
        server = server_of(agent)
        if not server or not recipes.is_confined(server):
            why = "Its tmux server ran in a sandbox."
            raise NotAsItWas(why, f"Start tmux there again, on {agent.socket_path}.")


def server_of(agent: Agent) -> psutil.Process | None:
    with suppress(TmuxError, *UNREADABLE, ValueError):
        return psutil.Process(int(machine.tmux(agent.socket_path).run("display -p '#{pid}'")))
    return None


def with_secrets(
    agent: Agent, argv: list[str], env: dict[str, str]
) -> tuple[list[str], dict[str, str]]:
    if any(map(withholding.is_missing, [*argv, *env.values()])):
        server = server_of(agent)
        of_tmux = Process.of(server).environment() if server else {}
        withholding.offer([*os.environ.values(), *of_tmux.values()])
    lost = [name for name, value in env.items() if withholding.is_missing(value)]
    needed = [name for name in lost if not OF_ONE_LOGIN.fullmatch(name)]
    if needed:
        options = shlex.join(word for name in needed for word in ("--env", f"{name}=VALUE"))
        raise NotAsItWas(
            f"We store no secrets, and no longer have the value of {', '.join(needed)}.",
            "Start the service or tmux with the same again. Or store one, which may be empty: "
            f"`fleet agent command {agent} {options}`.",
        )
    if any(map(withholding.is_missing, argv)):
        flags = ", ".join(recipes.withheld_flags(argv))
        raise NotAsItWas(
            f"We store no secrets, and no longer have the value of {flags}.",
            f"Start it by hand and adopt it, or: `fleet agent command {agent} -- PROGRAM ARGS`.",
        )
    filled = {name: withholding.filled_in(env[name]) for name in env if name not in lost}
    return list(map(withholding.filled_in, argv)), filled


def in_its_mode(agent: Agent, last: Binding, argv: list[str], resumes: bool) -> list[str] | None:
    """A mode that was chosen in the session outranks the flags, unless those were given later.

    None where the command is to run as it stands.
    """
    runtime = runtimes.get(last.runtime)
    if runtime.mode_file:
        modes.store(last, modes.written(last, runtime))
    if not last.mode:
        return None
    given_at = agent.command_given_at
    is_chosen_since = last.mode_at is not None and (not given_at or last.mode_at > given_at)
    # An operator has said how it starts, since its last process did.
    is_vouched_for = given_at is not None and given_at > last.created_at
    is_overruled = is_vouched_for and not is_chosen_since
    start, arguments = runtime.split_command(argv) or (argv, None)
    if arguments is None:
        if is_chosen_since:
            why = f"Its mode is now {last.mode}, and we cannot give that to {argv[0]}."
            raise NotAsItWas(why, vouching(agent))
        return None
    if is_overruled and runtime.flags.without(runtime.mode_flags, arguments) != arguments:
        return None
    pinned = runtime.with_mode(arguments, last.mode, resumes)
    if pinned is None and not is_overruled:
        why = f"Its mode is {last.mode}, in which we cannot start {runtime.label}."
        raise NotAsItWas(why, vouching(agent))
    return None if pinned is None else [*start, *pinned]
