"""Taking out what `install` put in. Each function returns true reports for the user."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from fleet import install
from fleet.errors import Problem
from fleet.install import hook_lines, ledger, mcp_server, places
from fleet.repo import git
from fleet.terminal.runtime import Json, Runtime, Skill
from fleet.terminal.settings_files import save, unmerged


def uninstall(runtime: Runtime, project: Path | None, skills: Iterable[Skill]) -> list[str]:
    """From one project, or from the user's settings. It reports nothing if nothing was there."""
    skills = list(skills)
    skills += install.former_skills(runtime, project, skills)
    about_the_server = mcp_server.unregister(runtime, project)
    path = places.settings_path(runtime, project)
    before = places.settings_in(runtime, path)
    if any(map(hook_lines.is_anothers, install.commands_in(runtime, before))):
        if project:
            ledger.remove(runtime, project)
        theirs = install.without_our_hooks(before)
        save(path, theirs, before)
        had_any = theirs != before
        note = f"Removed hooks from {path}. The skills stay, for another FLEET_HOME."
    elif project:
        return [*from_project(runtime, project, skills), *about_the_server]
    else:
        had_any = remove_settings(runtime, path, runtime.extra_settings(skills, for_project=False))
        had_any |= install.remove_files(
            runtime, None, list(install.our_files(runtime, None, skills))
        )
        install.remove_empty_folders(runtime, None, runtime.user_settings_file)
        note = f"Removed hooks and skills from {path.parent}."
    return [note, *about_the_server] if had_any else about_the_server


def everywhere(runtime: Runtime, skills: list[Skill], worktrees: Iterable[Path] = ()) -> list[str]:
    """From the user's settings, and from wherever a launch installed.

    The caller adds the worktrees of its agents, since the oldest installs are in no ledger.
    """
    notes = uninstall(runtime, None, skills)
    for entry in ledger.entries(runtime):
        if Path(entry.project).is_dir():
            continue
        ledger.remove(runtime, Path(entry.project))
        # A worktree that is gone may have left settings in the main checkout.
        main = Path(entry.main_checkout)
        if main.is_dir() and not has_any(main, install.our_files(runtime, main, skills)):
            notes += uninstall(runtime, main, skills)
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


def from_project(runtime: Runtime, project: Path, skills: list[Skill]) -> list[str]:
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
            install.remove_empty_folders(runtime, folder, runtime.settings_file)
    had_files = install.remove_files(runtime, project, names)
    git.exclude(project, runtime.name, [])
    ledger.remove(runtime, project)

    # The main checkout's status line stays shared for as long as any install depends on it.
    overriding = places.overriding_path(runtime, project)
    main = places.main_checkout(project)
    if overriding and main and not install.is_installed(runtime, main):
        others = [Path(entry.project) for entry in ledger.entries(runtime)]
        if any(places.overriding_path(runtime, other) == overriding for other in others):
            install.share_overriding_status_line(runtime, project)
        else:
            remove_settings(runtime, overriding, {})
    if not (had_settings or had_files):
        return []
    return [f"Removed hooks and skills from {project}.", *notes]


def others_that_read(runtime: Runtime, folder: Path, project: Path, names: list[str]) -> list[Path]:
    """The other worktrees that we have installed into, and whose hooks lie in `folder`."""
    if not runtime.reads_only_main_checkout:
        return []
    listing = git.answer(project, "worktree", "list", "--porcelain").splitlines()
    tops = [line.removeprefix("worktree ") for line in listing if line.startswith("worktree ")]
    below = git.answer(project, "rev-parse", "--show-prefix")
    installed = [Path(top, below) for top in tops if has_any(Path(top, below), names)]
    others = [each for each in installed if not each.samefile(project)]
    return [each for each in others if places.settings_folder(runtime, each).resolve() == folder]


def has_any(project: Path, names: Iterable[str]) -> bool:
    return any((project / name).exists() for name in names)


def remove_settings(runtime: Runtime, path: Path, extra: Json) -> bool:
    before = places.settings_in(runtime, path)
    theirs = unmerged(runtime.without_our_rules(install.without_our_hooks(before) or {}), extra)
    save(path, theirs, before)
    return bool(theirs != before)
