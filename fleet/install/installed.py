"""What a running agent's settings say of our hooks. Nothing that they name is ever run here."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fleet.home import home
from fleet.hooks import script
from fleet.install import places
from fleet.terminal.payloads import as_object
from fleet.terminal.runtime import Json, Runtime

OPENING_BYTES = 4096
INTERPRETER = re.compile(r"#!(/\S+)")
FALLBACK = re.compile(r"^fleet=(.+)", re.MULTILINE)  # in `fleet/hooks/hook.sh`


class Handler(NamedTuple):
    """One of our commands in a settings file: PROGRAM hook HOME RUNTIME HOOK."""

    hook: str
    program: str
    home: str

    @property
    def reports_here(self) -> bool:
        return Path(self.home).resolve() == home().resolve()


@dataclass
class SettingsFile:
    runtime: Runtime
    path: Path
    project: Path | None  # None for the user's own
    settings: Json

    @property
    def handlers(self) -> list[Handler]:
        found = [handler_in(*each) for each in self.runtime.hook_entries(self.settings)]
        return [handler for handler in found if handler]

    @property
    def handlers_for_here(self) -> list[Handler]:
        return [handler for handler in self.handlers if handler.reports_here]


@dataclass
class Installed:
    runtime: Runtime
    worktree: Path
    argv: list[str]
    env: dict[str, str]
    files: list[SettingsFile]  # the one that the runtime prefers comes first

    @property
    def with_our_hooks(self) -> list[SettingsFile]:
        return [file for file in self.files if file.handlers_for_here]

    @property
    def with_status_line(self) -> SettingsFile | None:
        key = self.runtime.status_line_key
        return next((file for file in self.files if file.settings.get(key)), None)

    def status_handler(self, file: SettingsFile) -> Handler | None:
        return handler_in("status", as_object(file.settings[self.runtime.status_line_key]))

    def user_file(self, name: str) -> Path:
        return places.path_of(self.runtime, None, name, self.env)

    def first_to_set(self, *keys: str) -> tuple[Path, object] | None:
        """The value that counts for a nested setting, and the file that gives it."""
        for file in self.files:
            value: object = file.settings
            for key in keys:
                value = as_object(value).get(key)
            if value is not None:
                return file.path, value
        return None

    def command(self, verb: str, project: Path | None) -> str:
        """`fleet install` or `fleet uninstall`, as it must be typed to reach these settings."""
        command = f"fleet {verb} {self.runtime.name}"
        if project:
            return f"{command} --project {shlex.quote(str(project))}"
        variable = self.runtime.folder_variable
        if self.env.get(variable):
            return f"{variable}={shlex.quote(self.env[variable])} {command}"
        return command

    def install_command(self) -> str:
        """Where our hooks are already, or else where they may go."""
        if self.with_our_hooks:
            return self.command("install", self.with_our_hooks[0].project)
        if places.has_tracked_settings(self.runtime, self.worktree):
            return self.command("install", None)
        return self.command("install", self.worktree)


def read(runtime: Runtime, worktree: Path, argv: list[str], env: dict[str, str]) -> Installed:
    projects: dict[Path, Path | None] = {}  # by settings file
    overriding = places.overriding_path(runtime, worktree)
    if overriding:
        main_checkout = overriding.parents[len(Path(runtime.settings_file).parts) - 1]
        projects[overriding.resolve()] = main_checkout
    projects[places.settings_path(runtime, worktree).resolve()] = worktree
    shared = places.settings_folder(runtime, worktree) / runtime.user_settings_file
    projects[shared.resolve()] = worktree
    projects[places.settings_path(runtime, None, env).resolve()] = None
    files = [
        SettingsFile(runtime, path, project, places.settings_in(runtime, path))
        for path, project in projects.items()
    ]
    return Installed(runtime, worktree, argv, env, files)


def handler_in(hook: str, entry: Json) -> Handler | None:
    """A shared status line has other words round ours."""
    words = shlex.shlex(str(entry.get("command")), posix=True, punctuation_chars=True)
    words.whitespace_split = True
    words.commenters = ""
    try:
        line = list(words)
    except ValueError:  # an open quote, which a shell would refuse too
        return None
    found = [
        Handler(hook, program, folder)
        for program, word, folder in zip(line, line[1:], line[2:], strict=False)
        if word == "hook" and Path(program).name == "fleet" and folder.startswith("/")
    ]
    return max(found, key=lambda handler: handler.reports_here, default=None)


def missing_program(program: str) -> str:
    """The first thing that is not there, of `program` and of what it goes on to run."""
    path = Path(shutil.which(program) or "")
    if not path.is_file():
        return program
    with path.open("rb") as file:
        opening = os.fsdecode(file.read(OPENING_BYTES))
    interpreter = INTERPRETER.match(opening)
    if interpreter and not shutil.which(interpreter[1]):
        return interpreter[1]
    fallback = FALLBACK.search(opening)
    if fallback and path == script.path():
        return missing_program(shlex.split(fallback[1])[0])
    return ""
