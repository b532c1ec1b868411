"""Where a runtime looks for its settings and skills. Some look in the main checkout of a worktree.

A `project` of None means the user's own. `env` is the environment that the runtime runs in, which
may move those; by default it is ours.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from fleet.repo import git
from fleet.terminal import settings_files
from fleet.terminal.runtime import Json, Runtime

Env = Mapping[str, str] | None


def path_of(runtime: Runtime, project: Path | None, name: str, env: Env = None) -> Path:
    root, rest = root_and_rest(runtime, project, name, env)
    return root / rest


def root_and_rest(runtime: Runtime, project: Path | None, name: str, env: Env) -> tuple[Path, Path]:
    """A file's path in two parts: a folder that is the user's, and the way from there."""
    if project:
        return project, Path(name)
    if env is None:
        env = os.environ
    moved = env.get(runtime.folder_variable)
    if moved and Path(name).is_relative_to(runtime.movable_folder):
        return Path(moved).expanduser().absolute(), Path(name).relative_to(runtime.movable_folder)
    return Path(env.get("HOME") or Path.home()), Path(name)


def settings_path(runtime: Runtime, project: Path | None, env: Env = None) -> Path:
    if not project:
        return path_of(runtime, None, runtime.user_settings_file, env)
    return settings_folder(runtime, project) / runtime.settings_file


def settings_folder(runtime: Runtime, project: Path) -> Path:
    return in_main_checkout(project) if runtime.reads_only_main_checkout else project


def overriding_path(runtime: Runtime, project: Path) -> Path | None:
    """The settings file, if there is one, whose status line the runtime prefers to a project's."""
    main = main_checkout(project) if runtime.prefers_main_checkout else None
    if not main or git.is_tracked(main, runtime.settings_file):
        return None
    return main / runtime.settings_file


def settings_in(runtime: Runtime, path: Path) -> Json:
    return settings_files.read(path, runtime.settings_allow_comments)


def has_tracked_settings(runtime: Runtime, project: Path) -> bool:
    return git.is_tracked(settings_folder(runtime, project), runtime.settings_file)


def main_checkout(project: Path) -> Path | None:
    """None outside git, and for a bare repository."""
    common = git.answer(project, "rev-parse", "--git-common-dir")
    folder = (project / common).resolve()
    if not common or folder.name != ".git":
        return None
    return folder.parent


def in_main_checkout(project: Path) -> Path:
    """The folder that stands in the main checkout where `project` stands in its own."""
    main = main_checkout(project)
    return main / git.answer(project, "rev-parse", "--show-prefix") if main else project
