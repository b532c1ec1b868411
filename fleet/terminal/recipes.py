"""How a running runtime was started, so that its like can be started again."""

import os
import re
import shutil
from contextlib import suppress
from typing import NamedTuple

import psutil

from fleet.terminal import processes, runtimes, secrets
from fleet.terminal.command_lines import is_flag, name_of
from fleet.terminal.processes import Process
from fleet.terminal.runtime import Runtime

# With those that move a runtime's folder, the only variables that are ever stored
PLACES = ("PATH", "HOME", "WORKPAD_FOLDER")
# These tell of one pane, one shell or one binding
NOT_PASSED_ON = re.compile(r"FLEET_.*|TMUX|TMUX_PANE|TERM|PWD|OLDPWD|SHLVL|COLUMNS|LINES|_")
# Where a flag may carry a secret that has no known shape
PLACE_FOR_A_SECRET = re.compile(
    r"""
    (key|token|secret|passw(or)?d|credentials?|authorization|cookie) ["']? \s* [=:]
    | \b(env|(http_)?headers) (["']? \s* [=:] \s* \{ | \.\S+=)  # a table of anything
    | \bbearer\s
    | ://[^/\s]*@  # a user, and perhaps a password, in an address
    """,
    re.IGNORECASE | re.VERBOSE,
)


class Recipe(NamedTuple):
    """It may hold secrets. Only what its properties give may be stored or shown."""

    command: list[str]
    env: dict[str, str]

    @classmethod
    def of(cls, process: Process, runtime: Runtime) -> "Recipe | None":
        running = process.find()
        if not running:
            return None
        with suppress(psutil.Error):
            program, *flags = runtime.restart_command(processes.argv(running) or [runtime.program])
            if "/" in program:
                program = os.path.normpath(os.path.join(running.cwd(), program))  # noqa: PTH118
            return cls([program, *flags], lasting_variables(running.environ()))
        return None

    @property
    def storable_command(self) -> list[str]:
        program, *flags = self.command
        harmless = [flag for flag in with_values(flags) if not holds_secret(flag)]
        return [program, *(word for flag in harmless for word in flag)]

    @property
    def withheld_flags(self) -> list[str]:
        return [name_of(flag[0]) for flag in with_values(self.command[1:]) if holds_secret(flag)]

    @property
    def storable_env(self) -> dict[str, str]:
        names = (*PLACES, *runtimes.folder_variables())
        return {name: self.env[name] for name in names if name in self.env}

    @property
    def can_be_followed(self) -> bool:
        return shutil.which(self.command[0], path=self.env.get("PATH")) is not None


def lasting_variables(env: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if not NOT_PASSED_ON.fullmatch(name)}


def with_values(words: list[str]) -> list[list[str]]:
    """Each flag, with the words that follow it."""
    flags: list[list[str]] = []
    for word in words:
        if is_flag(word) or not flags:
            flags.append([])
        flags[-1].append(word)
    return flags


def holds_secret(flag: list[str]) -> bool:
    """It goes by names and by known shapes, so it is no promise."""
    text = "=".join(flag)
    return bool(PLACE_FOR_A_SECRET.search(text) or secrets.spans(text))
