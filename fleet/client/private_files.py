"""Backups and exports hold all that agents and people have said, so git must not pick them up."""

from pathlib import Path

from fleet.errors import Problem
from fleet.repo import git


def keep_out_of_git(path: Path) -> None:
    """Call it before the file or folder is written."""
    path = path.resolve()
    folder = next(parent for parent in path.parents if parent.is_dir())
    name = str(path.relative_to(folder))
    if git.answer(folder, "rev-parse", "--is-inside-work-tree") != "true":
        return
    if not is_ignored(folder, name):
        git.exclude(folder, f"private {name}", [name])
    if not is_ignored(folder, name):
        detail = f"git tracks {path}, or would add it. Choose a place outside the repository."
        raise Problem("would-be-committed", detail)


def is_ignored(folder: Path, name: str) -> bool:
    return bool(git.answer(folder, "check-ignore", "--", f"./{name}"))
