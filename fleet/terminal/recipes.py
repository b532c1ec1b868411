"""How a running runtime was started, so that its like can be started again.

What counts is the outermost program below the pane's shells: the runtime itself, or a wrapper such
as a sandbox. A shell or a script above it has shaped only its words, its variables and its folder.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import psutil

from fleet.terminal import processes, runtimes, withholding
from fleet.terminal.command_lines import (
    INTERPRETER,
    is_flag,
    is_shell,
    name_of,
    plain_name,
    without_interpreter,
)
from fleet.terminal.confinement import proc_file, restrictions, world
from fleet.terminal.processes import Process
from fleet.terminal.runtime import Runtime

# With those that move a runtime's folder, the only variables that the database gets
PLACES = ("PATH", "HOME", "WORKPAD_FOLDER")
# These tell of one pane, one shell or one binding
NOT_PASSED_ON = re.compile(r"FLEET_.*|TMUX|TMUX_PANE|TERM|PWD|OLDPWD|SHLVL|COLUMNS|LINES|_")
# Each login has new ones. An agent that shared this service's shares them again after a reboot.
LOGIN_PATHS = ("SSH_AUTH_SOCK", "XAUTHORITY", "TMPDIR")
# A wrapper's words for a file that its shell had opened for it
OPEN_FILE = re.compile(r"--(args|file|seccomp|(ro-)?bind-data|[\w-]+-fd)|/(dev|proc/self)/fd/\d+")
SHELL_SECONDS = 10


class CannotFollow(Exception):
    """Says why we cannot start a process's like."""


class Recipe(NamedTuple):
    """Its secrets are withheld, so it may be stored."""

    process: str  # the key of the one that it was read from
    command: list[str]  # empty if there is a doubt
    env: dict[str, str]
    folder: str
    doubt: str = ""
    tmux_is_confined: bool = False  # its server does not live in the world of this worker
    shared_paths: Sequence[str] = ()  # which of `LOGIN_PATHS` were the same as ours
    inode: int = 0  # of the folder that it works in, by which that is known under a new name
    is_moved: bool = False  # since its process started

    @classmethod
    def of(cls, process: Process, runtime: Runtime, server_pid: int) -> "Recipe | None":
        running = process.find()
        if not running:
            return None
        try:
            return read(running, runtime, psutil.Process(server_pid))
        except processes.ENDED:
            return None
        except (psutil.AccessDenied, PermissionError):
            doubt = "It, or what started it, runs with other rights than this service."
            return cls(process.key, [], {}, "", doubt)

    @property
    def env_of_today(self) -> dict[str, str]:
        gone = [name for name in self.shared_paths if not os.path.lexists(self.env.get(name, "/"))]
        return self.env | {name: os.environ[name] for name in gone if name in os.environ}

    @property
    def places(self) -> dict[str, str]:
        return {name: self.env[name] for name in place_variables() if name in self.env}


def place_variables() -> list[str]:
    return [*PLACES, *runtimes.folder_variables()]


def read(running: psutil.Process, runtime: Runtime, server: psutil.Process) -> Recipe:
    above = takewhile(lambda parent: parent != server, processes.parents(running))
    lineage = [running, *above][::-1]
    outermost = next(each for each in lineage if each is running or not is_shell(each.cmdline()))
    env = outermost.environ()
    folder = runtime.working_folder(running.cmdline(), running.cwd())
    recipe = Recipe(
        process=Process.of(running).key,
        command=[],
        env=lasting_variables(env),
        folder=folder,
        inode=inode_of(folder),
        tmux_is_confined=is_confined(server),
        shared_paths=[name for name in LOGIN_PATHS if env.get(name) == os.environ.get(name)],
    )
    try:
        # A new pane is held to what its server is. A wrapper puts its restrictions on itself.
        is_wrapped = outermost is not running
        if (
            world(outermost) != world(server)
            or proc_file(outermost, "cgroup") != proc_file(lineage[0], "cgroup")
            or (not is_wrapped and restrictions(outermost) != restrictions(server))
        ):
            raise CannotFollow("It runs in a sandbox, and we cannot see the command that made it.")
        if is_wrapped:
            command = wrapped_command(outermost, running, runtime, recipe.folder)
            recipe = recipe._replace(folder=outermost.cwd())
        else:
            words = running.cmdline()
            if not any(words[1:]) and INTERPRETER.fullmatch(plain_name(running.exe())):
                why = "It has written its name over its command line, so its flags are unknown."
                raise CannotFollow(why)
            program, *flags = runtime.restart_command(words)
            command = [from_folder_of(running, program), *flags]
        if not shutil.which(command[0], path=env.get("PATH")):
            raise CannotFollow("Its program is not on its PATH.")
    except CannotFollow as doubt:
        return recipe._replace(doubt=str(doubt))
    return recipe._replace(command=withholding.from_command(command))


def inode_of(folder: str) -> int:
    with suppress(OSError):
        return Path(folder).stat().st_ino
    return 0


def shells_path(env: dict[str, str]) -> str:
    """The PATH that a new pane's shell would have today. Version managers make theirs at each login."""
    shell = env.get("SHELL", "")
    if not is_shell([shell]):
        return ""
    with suppress(OSError, subprocess.TimeoutExpired), tempfile.TemporaryFile() as printed:
        subprocess.run(
            [shell, "-l", "-i", "-c", "/usr/bin/env"],
            cwd=env.get("HOME", "/"),  # so that nothing of a repository's is run
            env=env | {"TERM": "dumb"},
            stdin=subprocess.DEVNULL,
            stdout=printed,  # not a pipe, which a daemon that it starts would hold open
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            timeout=SHELL_SECONDS,
            check=False,
        )
        printed.seek(0)
        return "".join(re.findall(r"(?m)^PATH=(.*)", os.fsdecode(printed.read()))[-1:])
    return ""


def lasting_variables(env: dict[str, str]) -> dict[str, str]:
    lasting = {name: value for name, value in env.items() if not NOT_PASSED_ON.fullmatch(name)}
    return withholding.from_variables(lasting)


def is_confined(server: psutil.Process) -> bool:
    return world(server) != world(psutil.Process())


def wrapped_command(
    wrapper: psutil.Process, running: psutil.Process, runtime: Runtime, folder: str
) -> list[str]:
    """Only a wrapper whose words end in the runtime's own can be given other ones."""
    words = wrapper.cmdline()
    start, arguments = runtime.split_command(words) or ([], None)
    name = "".join(without_interpreter(words)[:1]).rpartition("/")[2].partition(" ")[0]
    if arguments is None or arguments != without_interpreter(running.cmdline())[1:]:
        raise CannotFollow(f"It runs inside {name}, whose command line does not end in its own.")
    if any(map(OPEN_FILE.fullmatch, start)):
        raise CannotFollow(f"It runs inside {name}, which its shell gave an open file.")
    is_moved_by_wrapper = folder == running.cwd() and folder in start
    if folder != wrapper.cwd() and not is_moved_by_wrapper:
        raise CannotFollow(f"It runs inside {name}, and has moved to another folder there.")
    _, *flags = runtime.restart_command([runtime.program, *arguments])
    return [from_folder_of(wrapper, start[0]), *start[1:], *flags]


def from_folder_of(process: psutil.Process, program: str) -> str:
    if "/" not in program:
        return program
    return os.path.normpath(os.path.join(process.cwd(), program))  # noqa: PTH118


def withheld_flags(command: list[str]) -> list[str]:
    """The name of each flag that has a withheld value."""
    found = []
    flag = ""
    for word in command:
        flag = name_of(word) if is_flag(word) else flag
        if withholding.MARK.search(word):
            found.append(flag or command[0])
    return list(dict.fromkeys(found))
