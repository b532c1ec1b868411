"""Merging our hooks and skills into a runtime's settings. `places` explains the arguments."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from fleet.errors import Problem
from fleet.home import write_file
from fleet.install import hook_lines, ledger, places, status_line
from fleet.install.places import Env, has_tracked_settings, path_of, settings_in, settings_path
from fleet.repo import git
from fleet.terminal.runtime import Json, Runtime, Skill
from fleet.terminal.settings_files import merged, save, unmerged

OUR_HANDOFF_SKILL = re.compile(
    rb"# Hand off: \w+\s.*Fleet Handoffs.* handoff begin --action ", re.DOTALL
)


def without_our_hooks(value: Any) -> Any:
    """A part of the settings less our commands, or None if nothing else is in it."""
    match value:
        case {"command": str(command)} if command:
            theirs = status_line.without_ours(command)
            return value | {"command": theirs} if theirs else None
        case [str(), {"command": command}] if hook_lines.may_be_removed(command):
            return None  # a plugin, with its options
        case [_, *_]:
            rests = [(item, without_our_hooks(item)) for item in value]
            return [rest for item, rest in rests if rest is not None or item is None] or None
        case dict() if value:
            pairs = {key: without_our_hooks(item) for key, item in value.items()}
            kept = {
                key: rest for key, rest in pairs.items() if rest is not None or value[key] is None
            }
            is_emptied_group = isinstance(value.get("hooks"), list) and "hooks" not in kept
            return None if is_emptied_group else kept or None  # a matcher alone is invalid
    return value


def commands_in(runtime: Runtime, settings: Json) -> list[object]:
    return [entry.get("command") for _, entry in runtime.hook_entries(settings)]


def is_installed(runtime: Runtime, project: Path | None, env: Env = None) -> bool:
    settings = settings_in(runtime, settings_path(runtime, project, env))
    return any(map(hook_lines.is_ours, commands_in(runtime, settings)))


def our_files(runtime: Runtime, project: Path | None, skills: Iterable[Skill]) -> dict[str, str]:
    files = dict(map(runtime.skill_file, skills))
    if not project and runtime.user_skills_folder:
        folders = (runtime.skills_folder, runtime.user_skills_folder)
        files = {name.replace(*folders, 1): text for name, text in files.items()}
    return files | runtime.extra_files(for_project=bool(project))


def former_skills(
    runtime: Runtime, project: Path | None, skills: list[Skill], env: Env = None
) -> list[Skill]:
    """Those that we once wrote there, and have no more. A model would go on picking them."""
    [pattern, *_] = our_files(runtime, project, [Skill("*", "", "")])
    root, rest = places.root_and_rest(runtime, project, pattern.replace("*", "fleet-*"), env)
    ours = [path for path in root.glob(str(rest)) if OUR_HANDOFF_SKILL.search(path.read_bytes())]
    names = {path.parent.name if path.name == "SKILL.md" else path.stem for path in ours}
    return [Skill(name, "", "") for name in sorted(names - {skill.name for skill in skills})]


def remove_files(
    runtime: Runtime, project: Path | None, names: Iterable[str], env: Env = None
) -> bool:
    present = [name for name in names if path_of(runtime, project, name, env).exists()]
    for name in present:
        path_of(runtime, project, name, env).unlink()
        remove_empty_folders(runtime, project, name, env)
    return bool(present)


def remove_empty_folders(
    runtime: Runtime, project: Path | None, name: str, env: Env = None
) -> None:
    root, rest = places.root_and_rest(runtime, project, name, env)
    with suppress(OSError):  # a folder that holds anything else stays
        for folder in rest.parents[:-1]:
            (root / folder).rmdir()


# Installing


def install(runtime: Runtime, project: Path | None, skills: Iterable[Skill]) -> list[str]:
    """Returns what the user should be told."""
    write_everything(runtime, project, list(skills), None)
    if project:
        ledger.add(runtime, project, asked_for=True)
    elif moved := os.environ.get(runtime.folder_variable):
        ledger.add_folder(runtime, Path(moved).expanduser().absolute())
    path = settings_path(runtime, project)
    return [f"Installed hooks and skills for {runtime.label} in {path}."]


def prepare(runtime: Runtime, project: Path, skills: Iterable[Skill], env: Env = None) -> None:
    """Give an agent's worktree what the user's own install does not give it."""
    if is_installed(runtime, None, env) and not is_installed(runtime, project):
        if not has_tracked_settings(runtime, project):
            ours = our_settings(runtime, project, list(skills))
            ours.pop(runtime.hooks_key, None)
            write_settings(runtime, project, ours, env)
        write_files(runtime, project, runtime.extra_files(for_project=True), env)
    else:
        write_everything(runtime, project, list(skills), env)
    ledger.add(runtime, project, asked_for=False)


def write_everything(runtime: Runtime, project: Path | None, skills: list[Skill], env: Env) -> None:
    if project and not project.is_dir():
        raise Problem("no-such-folder", f"{project} is not a folder.")
    if project and has_tracked_settings(runtime, project):
        raise Problem(
            "settings-tracked",
            f"{settings_path(runtime, project)} is tracked by git, and hooks name paths of this "
            f"machine. Install for your user instead: fleet install {runtime.name}",
        )
    if former := former_skills(runtime, project, skills, env):
        path = settings_path(runtime, project, env)
        before = settings_in(runtime, path)
        save(path, unmerged(before, runtime.extra_settings(former, bool(project))), before)
        remove_files(runtime, project, our_files(runtime, project, former), env)
    write_settings(runtime, project, our_settings(runtime, project, skills), env)
    write_files(runtime, project, our_files(runtime, project, skills), env)


def our_settings(runtime: Runtime, project: Path | None, skills: list[Skill]) -> Json:
    extra = runtime.extra_settings(skills, for_project=bool(project))
    settings: Json = merged(runtime.settings(hook_lines.command_for(runtime)), extra)
    return settings


def write_settings(runtime: Runtime, project: Path | None, ours: Json, env: Env) -> None:
    path = settings_path(runtime, project, env)
    before = settings_in(runtime, path)
    theirs = runtime.without_our_rules(without_our_hooks(before) or {})
    key = runtime.status_line_key
    if key in ours:
        line = ours.pop(key)
        their_line = their_status_line(runtime, project, theirs, env)
        if their_line:
            line = status_line.shared(line, their_line, is_borrowed=their_line != theirs.get(key))
        theirs[key] = line
    save(path, merged(theirs, ours), before)
    if project:
        share_overriding_status_line(runtime, project)


def write_files(runtime: Runtime, project: Path | None, files: dict[str, str], env: Env) -> None:
    for name, text in files.items():
        write_file(path_of(runtime, project, name, env), text, 0o644)
    if project:
        git.exclude(project, runtime.name, [runtime.settings_file, *files])


# The status line


def their_status_line(
    runtime: Runtime, project: Path | None, own: Json, env: Env = None
) -> Json | None:
    """The user's status line, from whichever settings file would give it."""
    candidates = [own]
    if project:
        inherited = (project / runtime.user_settings_file, settings_path(runtime, None, env))
        candidates += [settings_in(runtime, path) for path in inherited]
    lines = (without_our_hooks(settings.get(runtime.status_line_key)) for settings in candidates)
    return next(filter(status_line.is_usable, lines), None)


def share_overriding_status_line(runtime: Runtime, project: Path) -> None:
    path = places.overriding_path(runtime, project)
    if not path:
        return
    key = runtime.status_line_key
    before = settings_in(runtime, path)
    theirs = their_status_line(runtime, None, before)
    if theirs:
        ours = runtime.settings(hook_lines.command_for(runtime))[key]
        save(path, before | {key: status_line.shared(ours, theirs)}, before)
