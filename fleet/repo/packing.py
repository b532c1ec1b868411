"""Packing a worktree's commits and uncommitted files for another worktree. It changes nothing."""

from pathlib import Path
from typing import NamedTuple

from fleet.errors import Problem
from fleet.repo import branches, git, scratch
from fleet.repo.scratch import Files, Scratch
from fleet.text import some

MEGABYTE = 1024 * 1024
MOST_BYTES = 50 * MEGABYTE
MOST_FILES = 10_000
AUTHOR = ("-c", "user.name=Fleet Handoffs", "-c", "user.email=fleet@localhost")


class Packed(NamedTuple):
    branch: str  # empty if its head was detached
    tip: str  # empty before the first commit
    top_commit: str  # on top of that, with the uncommitted files. It is on no branch.
    needs: list[str]  # the commits on which the pack builds
    uncommitted: Files
    left_out: list[str]  # repositories inside it
    pack: bytes


def pack(worktree: Path, takers: Path | None) -> Packed:
    """`takers` is the other worktree, if it is on this host. Else it is taken to have what is pushed."""
    top = git.root(worktree)
    status = git.status(top)
    files = scratch.uncommitted(top, status)
    if len(files.paths) > MOST_FILES:
        detail = f"It has {len(files.paths):,} uncommitted files, and we move {MOST_FILES:,}."
        raise Problem("code-too-large", detail, 409)
    known = "".join(f"^{commit}\n" for commit in shared_commits(top, status.tip, takers))
    with scratch.beside(top) as repository:
        size = files.size(top) + size_of_commits(repository, status.tip, known)
        if size > MOST_BYTES:
            detail = f"Its commits and files take {size / MEGABYTE:,.1f} MB"
            raise Problem("code-too-large", f"{detail}, and we move {MOST_BYTES // MEGABYTE}.", 409)
        refuse_filtered(repository, files.paths)
        tree = repository.tree_with(status.tip, files.paths, without=files.ignored)
        parent = ("-p", status.tip) if status.tip else ()
        made = repository.git(*AUTHOR, "commit-tree", tree, *parent, "-m", "Uncommitted work")
        walked = repository.git("rev-list", "--boundary", "--stdin", stdin=made + known).split()
        return Packed(
            branch="" if status.branch == branches.DETACHED else status.branch,
            tip=status.tip,
            top_commit=made.strip(),
            needs=[commit[1:] for commit in walked if commit.startswith("-")],
            uncommitted=repository.changes(status.tip, tree),
            left_out=files.nested,
            pack=repository.output("pack-objects", "--revs", "--stdout", stdin=made + known),
        )


def shared_commits(top: Path, tip: str, takers: Path | None) -> list[str]:
    """Those that both have, or that the taker can fetch from a remote."""
    pushed = git.git(top, "rev-parse", "--remotes").split()
    if not takers or not git.answer(takers, "rev-parse", "--git-dir"):
        return pushed
    theirs = git.answer(takers, "rev-parse", "--branches", "--remotes", "--revs-only", "HEAD")
    return git.known_commits(takers, [tip, *pushed]) + git.known_commits(top, theirs.split())


def size_of_commits(repository: Scratch, tip: str, known: str) -> int:
    if not tip:
        return 0
    words = ("rev-list", "--objects", "--disk-usage", "--stdin")
    return int(repository.git(*words, stdin=f"{tip}\n{known}"))


def refuse_filtered(repository: Scratch, paths: list[str]) -> None:
    if filtered := repository.filtered(paths):
        detail = f"A git filter, such as LFS, converts {some(filtered, 5)}, and we run no filter."
        raise Problem("code-filtered", detail, 409)
