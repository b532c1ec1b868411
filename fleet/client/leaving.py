"""`fleet uninstall --all`: taking out all that we put on this host, and naming what is kept."""

import io
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from fleet.client import autostart, identity, supervisor
from fleet.errors import Problem
from fleet.home import home, setting
from fleet.install import ledger, tmux, uninstall
from fleet.repo import git, staging
from fleet.terminal import runtimes
from fleet.terminal.runtime import Runtime, Skill

Manage = Callable[[str], None]  # runs a management command


class Account(NamedTuple):
    removed: list[str]
    kept: list[str]
    failed: list[str]

    @contextmanager
    def trying(self, place: object) -> Iterator[None]:
        try:
            yield
        except (Problem, OSError) as error:
            self.failed.append(f"{place}: {error}")


def leave(skills: list[Skill], manage: Manage) -> Account:
    """The service goes first, or its worker would put things back. One failure stops no other step."""
    account = Account(autostart.uninstall(), [], [])
    if supervisor.is_running():
        raise Problem("already-running", f"{autostart.RUN_BY_HAND} Stop that, and run this again.")
    with account.trying("tmux"):
        account.removed.extend(tmux.uninstall())

    places = recorded_places(account, manage)
    folders = {Path(each) for each in places["worktrees"]}
    for runtime in runtimes.every():
        for entry in ledger.entries(runtime):
            folders |= {Path(entry.project), Path(entry.main_checkout)}
    worktrees = sorted({each.resolve() for each in folders if each.is_dir()})
    for runtime in runtimes.every():
        leave_runtime(runtime, worktrees, skills, account)
    for worktree in worktrees:
        with account.trying(worktree):
            git.drop_exclusions_of_lost_folders(worktree)
            for file in staging.remove_folder(worktree):
                account.kept.append(f"{file}: an agent wrote it, and it was never taken in.")

    for workpad in places["workpads"]:
        account.kept.append(f"{workpad}: a workpad, which is part of your project.")
    if setting("DATABASE_URL"):
        account.kept.append("The PostgreSQL database at DATABASE_URL.")
    if home().exists():
        account.kept.append(
            f"{home()}: the database, with all that agents said, settings and tokens."
        )
    return account


def recorded_places(account: Account, manage: Manage) -> dict[str, list[str]]:
    """From the database itself, so that no server is needed. The ledger lacks manual agents."""
    if identity.stored():
        with account.trying("The list of worktrees"):
            with redirect_stdout(io.StringIO()) as printed:
                manage("places")
            places: dict[str, list[str]] = json.loads(printed.getvalue())
            return places
    return {"worktrees": [], "workpads": []}


def leave_runtime(
    runtime: Runtime, worktrees: list[Path], skills: list[Skill], account: Account
) -> None:
    """From the user's settings, usual or moved, and from each project."""
    users = dict.fromkeys(
        [os.environ.get(runtime.folder_variable, ""), "", *ledger.folders(runtime)]
    )
    for moved, project in [*((each, None) for each in users), *(("", each) for each in worktrees)]:
        variables = {runtime.folder_variable: moved} if runtime.folder_variable else {}
        place = f"{runtime.label} in {project or moved or 'your settings'}"
        with account.trying(place), patch.dict(os.environ, variables):
            account.removed.extend(uninstall.uninstall(runtime, project, skills))
