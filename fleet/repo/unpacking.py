"""Bringing packed work into another worktree. All is checked before its first file changes."""

import os
from contextlib import suppress
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fleet.errors import Problem
from fleet.repo import branches, git, scratch
from fleet.repo.git import Status
from fleet.repo.packing import Packed, refuse_filtered
from fleet.repo.scratch import PATIENCE_SECONDS, SUBMODULE, Files, Scratch
from fleet.text import on_disk, some, spelled

UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisection",
}


class Head(NamedTuple):
    branch: str  # empty if it is detached
    commit: str


class Fetched(NamedTuple):
    branch: str
    commits: int
    files: int  # that are uncommitted


def unpack(worktree: Path, packed: Packed, taker: str, given_away: Files) -> Fetched:
    """`given_away` is what this worktree had uncommitted when the same work left it.

    That is no work of the taker's own, so the files that are still so are brought up to date.
    """
    top = git.root(worktree)
    for name, what in UNFINISHED.items():
        if git.own_file(top, name).exists():
            raise refusal(f"A {what} is under way in {top}. Finish it or abort it.")
    add_objects(top, packed)
    status = git.status(top)
    old = Head("" if status.branch == branches.DETACHED else status.branch, status.tip)
    new = head_for(top, old, packed, taker)
    with scratch.beside(top) as repository:
        committed = repository.changes(old.commit, new.commit)
        files = files_to_write(repository, status, new, committed, packed, given_away)
        write_files(repository, files, len(packed.top_commit))
    move_head(top, old, new, committed)
    ends = (new.commit, *without(old.commit))
    commits = int(git.git(top, "rev-list", "--count", *ends)) if new.commit else 0
    return Fetched(new.branch, commits, len(packed.uncommitted))


def files_to_write(
    repository: Scratch,
    status: Status,
    new: Head,
    committed: Files,
    packed: Packed,
    given_away: Files,
) -> Files:
    """Those that are not yet as the giver left them. Refused if the taker has changed one too."""
    wanted = committed | packed.uncommitted
    refuse_filtered(repository, list(wanted))
    mine = uncommitted_among(repository, status, wanted.keys() | given_away.keys())
    outdated = {path for path, _ in mine.items() & given_away.items()}
    if reverted := outdated - wanted.keys():
        as_committed = repository.changes("", new.commit)
        wanted |= {path: as_committed.get(path) for path in reverted}
    files = dict(wanted.items() - mine.items())

    committed_by_taker = repository.changes(packed.tip, new.commit)
    differing = dict(committed_by_taker.items() - packed.uncommitted.items())
    clashes = (files.keys() & mine.keys()) - outdated
    clashes |= differing.keys() & packed.uncommitted.keys()
    clashes |= in_the_way(repository.top, files, outdated)
    if clashes:
        raise refusal(
            f"It would overwrite your own work in {some(sorted(clashes), 5)}. Move that aside, or "
            f"merge by hand: the commit {packed.top_commit[:12]} has all of the giver's."
        )
    return files


def refusal(why: str) -> Problem:
    return Problem("code-in-the-way", f"No file was changed. {why}", 409)


def without(commit: str) -> list[str]:
    return [f"^{commit}"] if commit else []


def add_objects(top: Path, packed: Packed) -> None:
    """No branch leads to them yet, so git drops them again if the rest is refused."""
    if lacking := sorted(set(packed.needs) - set(git.known_commits(top, packed.needs))):
        detail = f"The work builds on the commit {lacking[0][:12]}, which this clone lacks."
        raise Problem("code-base-missing", f"{detail} Run `git fetch`, and try again.", 409)
    git.git(top, "index-pack", "--stdin", stdin=packed.pack, timeout=PATIENCE_SECONDS)


def head_for(top: Path, old: Head, packed: Packed, taker: str) -> Head:
    """The taker's branch only ever moves forwards, and a trunk only for work that was done on it."""
    tip = packed.tip
    if not tip or (old.commit and git.is_ancestor(top, tip, old.commit)):
        return old
    is_behind = not old.commit or git.is_ancestor(top, old.commit, tip)
    if is_behind and (old.branch == packed.branch or old.branch not in branches.TRUNKS):
        return old._replace(commit=tip)
    trunks = [f"refs/heads/{name}" for name in branches.TRUNKS if name != old.branch]
    others = ("--ignore-missing", "--not", tip, "--remotes", *trunks, "--")
    if not is_behind and git.git(top, "rev-list", "-1", old.commit, *others):
        raise refusal(
            f"You have commits that the giver's work lacks. Run `git merge {tip[:12]}`, or "
            f"`git switch -c NAME {tip[:12]}` to leave yours on their branch, and then try again."
        )
    return Head(free_branch(top, packed.branch or "work", taker), tip)


def free_branch(top: Path, name: str, taker: str) -> str:
    """In a linked worktree the giver's own is taken, and it stays where it is."""
    taken = git.git(top, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()
    names = chain([name, f"{name}-{taker}"], (f"{name}-{taker}-{number}" for number in count(2)))
    return next(each for each in names if each not in taken)


def uncommitted_among(repository: Scratch, status: Status, paths: set[str]) -> Files:
    """What is on disk, for those of them that differ from the last commit."""
    dirty = [path for path in scratch.uncommitted(repository.top, status).paths if path in paths]
    unlisted = overlooked(repository.top) & paths
    tree = repository.tree_with(status.tip, {*dirty, *unlisted})
    if unlisted:
        dirty += unlisted & repository.changes(status.tip, tree).keys()
    on_file = repository.changes("", tree) if dirty else {}
    return {path: on_file.get(path) for path in dirty}


def overlooked(top: Path) -> set[str]:
    """`git status` shows no edit of a file that is marked assume-unchanged or skip-worktree."""
    marked = (each[2:] for each in git.paths(top, "ls-files", "-v") if each[0] not in "HM")
    return {path for path in marked if (top / on_disk(path)).is_file()}


def in_the_way(top: Path, to_write: Files, outdated: set[str]) -> set[str]:
    """What git does not list as changed: ignored files, and a file or link in a folder's place."""
    replaceable = {*git.paths(top, "ls-files"), *outdated}
    leaving = {path for path, blob in to_write.items() if not blob and path in replaceable}
    found = set()
    for path, blob in to_write.items():
        place = top / on_disk(path)
        for parent in map(str, PurePosixPath(path).parents[:-1]):
            folder = top / on_disk(parent)
            if blob and os.path.lexists(folder) and not is_folder(folder) and parent not in leaving:
                found.add(parent)
        if not is_folder(place):
            found |= {path} if os.path.lexists(place) and path not in replaceable else set()
        elif blob and blob.mode != SUBMODULE:
            inside = (each for each in place.rglob("*") if not is_folder(each))
            found |= {spelled(str(each.relative_to(top))) for each in inside} - leaving
    return found


def is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def write_files(repository: Scratch, files: Files, id_length: int) -> None:
    """git reads the paths first, and leaves out any that would lead outside, or into `.git`."""
    present = {path: blob for path, blob in files.items() if blob}
    repository.git("read-tree", "--empty")
    lines = scratch.index_lines(present, id_length)
    repository.git("update-index", "-z", "--index-info", stdin=lines)
    top = repository.top
    tracked_or_new = {*git.paths(top, "ls-files", "--cached", "--others", "--exclude-standard")}
    for path in (files.keys() - present.keys()) & tracked_or_new:
        place = top / on_disk(path)
        if not is_folder(place) and place.parent.resolve() == place.parent:
            place.unlink(missing_ok=True)
            with suppress(OSError):
                os.removedirs(place.parent)
    repository.git("checkout-index", "--all", "--force")


def move_head(top: Path, old: Head, new: Head, committed: Files) -> None:
    """The index changes only where the commits differ, so what the taker had staged stays so."""
    if new == old:
        return
    lines = scratch.index_lines(committed, len(new.commit))
    unfiltered = git.switching_off(git.filters(top))
    git.git(top, "update-index", "-z", "--index-info", stdin=lines, environment=unfiltered)
    why = ("-m", "fleet transfers fetch")
    if new.branch == old.branch:
        git.git(top, "update-ref", *why, "HEAD", new.commit, old.commit)
    else:
        branch = on_disk(f"refs/heads/{new.branch}")
        git.git(top, "update-ref", *why, branch, new.commit, "")
        git.git(top, "symbolic-ref", *why, "HEAD", branch)
