"""Taking out what `install` put in. Each function returns true reports for the user."""

import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fleet import install
from fleet.errors import Problem
from fleet.install import checkouts, hook_lines, ledger, mcp_server, places
from fleet.repo import git
from fleet.terminal.runtime import Json, Runtime, Skill
from fleet.terminal.settings_files import save, unmerged


def uninstall(runtime: Runtime, project: Path | None, skills: Iterable[Skill]) -> list[str]:
    """From one project, or from the user's settings. It reports nothing if nothing was there."""
    skills = list(skills)
    about_the_server = mcp_server.unregister(runtime, project)
    if project:
        return [*from_project(runtime, project, skills), *about_the_server]
    return [*from_user(runtime, skills), *about_the_server]


def from_user(runtime: Runtime, skills: list[Skill]) -> list[str]:
    path = places.settings_path(runtime, None)
    if serves_another_home(runtime, path):
        return only_our_hooks(runtime, path)
    had_settings = remove_settings(runtime, path, runtime.extra_settings(skills, for_project=False))
    had_files = remove_files(runtime, None, list(install.our_files(runtime, None, skills)))
    remove_empty_folders(runtime, None, runtime.user_settings_file)
    return [f"Removed hooks and skills from {path.parent}."] if had_settings or had_files else []


def serves_another_home(runtime: Runtime, path: Path) -> bool:
    commands = install.commands_in(runtime, places.settings_in(runtime, path))
    return any(map(hook_lines.is_anothers, commands))


def only_our_hooks(runtime: Runtime, path: Path) -> list[str]:
    before = places.settings_in(runtime, path)
    theirs = install.without_our_hooks(before)
    save(path, theirs, before)
    said = f"Removed hooks from {path}. The skills stay, for another FLEET_HOME."
    return [said] if theirs != before else []


def everywhere(runtime: Runtime, skills: list[Skill], worktrees: Iterable[Path] = ()) -> list[str]:
    """From the user's settings, and from wherever a launch installed.

    The caller adds the worktrees of its agents, since the oldest installs are in no ledger.
    """
    notes = uninstall(runtime, None, skills)
    for entry in ledger.entries(runtime):
        if not Path(entry.project).is_dir():
            notes += after_deleted_project(runtime, entry, skills)
    entries = ledger.entries(runtime)
    asked_for = {Path(entry.project).resolve() for entry in entries if entry.asked_for}
    known = {Path(entry.project).resolve() for entry in entries}
    known |= {worktree.resolve() for worktree in worktrees if worktree.is_dir()}
    for project in sorted(known - asked_for):
        try:
            notes += uninstall(runtime, project, skills)
        except Problem as problem:
            notes.append(f"Still installed in {project}: {problem.detail}")
    for project in sorted(asked_for):
        mend = shlex.join(["fleet", "uninstall", runtime.name, "--project", str(project)])
        notes.append(f"Still installed in {project}, as you asked. To remove it: {mend}")
    return notes


def after_deleted_project(runtime: Runtime, entry: ledger.Entry, skills: list[Skill]) -> list[str]:
    """A worktree that is gone may have left settings in the main checkout."""
    ledger.remove(runtime, Path(entry.project))
    main = Path(entry.main_checkout)
    if main.is_dir() and not has_any(main, install.our_files(runtime, main, skills)):
        return uninstall(runtime, main, skills)
    return []


def from_project(runtime: Runtime, project: Path, skills: list[Skill]) -> list[str]:
    if serves_another_home(runtime, places.settings_path(runtime, project)):
        ledger.remove(runtime, project)
        return only_our_hooks(runtime, places.settings_path(runtime, project))
    names = list(install.our_files(runtime, project, skills))
    extra = runtime.extra_settings(skills, for_project=True)
    notes = []
    had_settings = False
    for folder in {project.resolve(), places.settings_folder(runtime, project).resolve()}:
        path = folder / runtime.settings_file
        users = others_that_read(runtime, folder, project, names)
        if users:
            notes.append(f"The hooks in {path} stay, for {', '.join(map(str, users))}.")
        else:
            had_settings |= remove_settings(runtime, path, extra)
            remove_empty_folders(runtime, folder, runtime.settings_file)
    had_files = remove_files(runtime, project, names)
    git.exclude(project, runtime.name, [])
    ledger.remove(runtime, project)
    settle_overriding_status_line(runtime, project)
    if not (had_settings or had_files):
        return []
    return [f"Removed hooks and skills from {project}.", *notes]


def others_that_read(runtime: Runtime, folder: Path, project: Path, names: list[str]) -> list[Path]:
    """The other worktrees that we have installed into, and whose hooks lie in `folder`."""
    if not runtime.reads_only_main_checkout:
        return []
    return [
        other
        for other in checkouts.in_other_checkouts(project)
        if has_any(other, names) and places.settings_folder(runtime, other).resolve() == folder
    ]


def settle_overriding_status_line(runtime: Runtime, project: Path) -> None:
    """It stays shared for as long as any install depends on it."""
    path = places.overriding_path(runtime, project)
    main = checkouts.main_checkout(project)
    if not path or not main or install.is_installed(runtime, main):
        return
    others = [Path(entry.project) for entry in ledger.entries(runtime)]
    if any(places.overriding_path(runtime, other) == path for other in others):
        install.share_overriding_status_line(runtime, project)
    else:
        remove_settings(runtime, path, {})


def has_any(project: Path, names: Iterable[str]) -> bool:
    return any((project / name).exists() for name in names)


def remove_settings(runtime: Runtime, path: Path, extra: Json) -> bool:
    before = places.settings_in(runtime, path)
    theirs = unmerged(runtime.without_our_rules(install.without_our_hooks(before) or {}), extra)
    save(path, theirs, before)
    return bool(theirs != before)


def remove_files(runtime: Runtime, project: Path | None, names: list[str]) -> bool:
    present = [name for name in names if places.path_of(runtime, project, name).exists()]
    for name in present:
        places.path_of(runtime, project, name).unlink()
        remove_empty_folders(runtime, project, name)
    return bool(present)


def remove_empty_folders(runtime: Runtime, project: Path | None, name: str) -> None:
    root, rest = places.root_and_rest(runtime, project, name, None)
    with suppress(OSError):  # a folder that holds anything else stays
        for folder in rest.parents[:-1]:
            (root / folder).rmdir()
