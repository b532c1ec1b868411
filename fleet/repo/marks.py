"""A mark is how a worktree stood at one moment, with its uncommitted and untracked files."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fleet.repo import git, reflog, scratch
from fleet.repo.git import ProbeFailed
from fleet.repo.packing import MEGABYTE, MOST_BYTES, MOST_FILES
from fleet.repo.reflog import Move
from fleet.repo.scratch import Scratch
from fleet.text import on_disk

LARGEST_FILE = 5 * MEGABYTE


class Mark(NamedTuple):
    head: str  # empty before the first commit
    tree: str
    last_move: str  # in the reflog, as `name_of` has it
    unread: dict[str, list[str]]  # why each such file was not read, and what tells if it changes


def is_in_a_repository(worktree: str) -> bool:
    """It starts no process."""
    folders = (Path(worktree), *Path(worktree).parents)
    return bool(worktree) and any(os.path.lexists(each / ".git") for each in folders)


def moves_of(top: Path) -> list[Move]:
    try:
        return reflog.read(top).moves
    except ProbeFailed:
        return []


def name_of(move: Move) -> str:
    return f"{move.sha} {move.at} {move.why.partition(':')[0].partition(' ')[0]}"


def take(repository: Scratch, as_of: float | None = None) -> tuple[Mark, list[str]]:
    """Also gives the files that have changed since `as_of`. The mark has those as committed then."""
    top = repository.top
    status = git.status(top)
    files = scratch.uncommitted(top, status)
    moves, head = moves_of(top), status.tip
    late: list[str] = []
    if as_of:
        late = [path for path in files.paths if changed_at(top, path) > as_of]
        # git cuts a move's time to the second, but its file tells of the last one exactly.
        written = changed_at(top, str(reflog.file_of(top)))
        is_later = moves and min(written, moves[0].at + 1) > as_of
        while is_later:
            undone, *moves = moves
            head = moves[0].sha if moves else "" if "(initial)" in undone.why else undone.sha
            is_later = moves and moves[0].at > as_of
    paths = sorted(set(files.paths) - set(late), key=lambda path: scratch.size_of(top, path))
    why_unread = dict.fromkeys(files.nested, "a repository of its own")
    why_unread |= dict.fromkeys(
        repository.filtered(paths), "a git filter, such as LFS, converts it"
    )
    total = 0
    for count, path in enumerate(paths):
        size, file = scratch.size_of(top, path), top / on_disk(path)
        total += size
        if size > LARGEST_FILE:
            why_unread[path] = f"too large ({size / MEGABYTE:,.1f} MB)"
        elif total > MOST_BYTES or count >= MOST_FILES:
            why_unread[path] = "too many files are uncommitted"
        elif not file.is_symlink() and file.exists() and not can_be_read(file):
            why_unread[path] = "it cannot be read"
    tree = repository.tree_with(head, (p for p in paths if p not in why_unread), files.ignored)
    unread = {path: [why, version_of(top, path)] for path, why in why_unread.items()}
    return Mark(head, tree, name_of(moves[0]) if moves else "", unread), late


def can_be_read(file: Path) -> bool:
    return file.is_dir() or (file.is_file() and os.access(file, os.R_OK))


def changed_at(top: Path, path: str) -> float:
    """Of a file that was deleted, only its folder can tell."""
    file = top / on_disk(path)
    for each in (file, *file.parents):
        with suppress(OSError):
            return each.lstat().st_ctime
    return 0


def version_of(top: Path, path: str) -> str:
    folder = top / on_disk(path)
    if not (folder / ".git").exists() or folder.is_symlink():
        return f"{scratch.size_of(top, path)} {changed_at(top, path)}"
    try:
        status = git.status(folder)
    except ProbeFailed:
        return ""
    last = max((changed_at(folder, each) for each in status.dirty), default=0)
    return f"{status.tip} {len(status.dirty)} {last}"


def keep(repository: Scratch, folder: Path) -> None:
    """The objects that the user's repository lacks, which a mark needs until it is compared."""
    shutil.copytree(repository.objects, folder, ignore=shutil.ignore_patterns("info"))


def bring_back(repository: Scratch, folder: Path) -> None:
    shutil.copytree(folder, repository.objects, dirs_exist_ok=True)
