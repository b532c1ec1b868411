"""The commits that were made in a worktree, by git's own record of what its HEAD did.

A branch's history would also hold what was pulled, or merged from another agent's worktree.
"""

import re
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from fleet.repo import git
from fleet.repo.git import ProbeFailed

MOST_MOVES = 1000
FORMAT = "--format=%H%n%gd%n%gs%n%s"
MAKES_A_COMMIT = re.compile(r"(commit|cherry-pick|revert|am)\b|(merge|pull)\b.*: Merge made")
AMENDS = "commit (amend)"


class Move(NamedTuple):
    sha: str  # where HEAD went
    at: int  # by this host's clock, cut to the second
    why: str
    subject: str


class Reflog(NamedTuple):
    moves: list[Move]  # newest first

    @property
    def amended(self) -> set[str]:
        return {
            earlier.sha
            for later, earlier in pairwise(self.moves)
            if later.why.startswith(AMENDS) and later.sha != earlier.sha
        }

    @property
    def commits(self) -> list[Move]:
        """Oldest first. One that was amended counts once."""
        amended = self.amended
        made = [move for move in reversed(self.moves) if MAKES_A_COMMIT.match(move.why)]
        return [move for move in made if move.sha not in amended]

    def reaches_back_to(self, moment: float) -> bool:
        return len(self.moves) < MOST_MOVES or self.moves[-1].at < moment


def read(worktree: Path) -> Reflog:
    """Most turns commit nothing, so git is asked again only when its file has changed."""
    try:
        status = file_of(worktree).stat()
    except OSError:  # a reftable has none
        file_of.cache_clear()
        return ask_git.__wrapped__(worktree)
    return ask_git(worktree, status.st_ino, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=1024)
def file_of(worktree: Path) -> Path:
    return git.own_file(worktree, "logs/HEAD")


@lru_cache(maxsize=64)
def ask_git(worktree: Path, *_version: int) -> Reflog:
    moves = []
    for entry in git.paths(
        worktree, "log", "-g", f"-{MOST_MOVES}", "--date=unix", FORMAT, "HEAD", "--"
    ):
        sha, selector, why, subject = entry.split("\n", 3)
        at = selector.rpartition("{")[2].removesuffix("}")
        moves.append(Move(sha, int(at), why, subject))
    if not moves:
        raise ProbeFailed("git keeps no reflog here")
    return Reflog(moves)
