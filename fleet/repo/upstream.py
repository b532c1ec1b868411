"""Telling the commits that were made in a worktree from those that a pull or a checkout brought."""

import re
from itertools import takewhile
from typing import NamedTuple

from fleet.repo import marks
from fleet.repo.git import ProbeFailed
from fleet.repo.marks import Mark
from fleet.repo.reflog import MAKES_A_COMMIT
from fleet.repo.scratch import Scratch

REWRITES = re.compile(r"[^:]{0,200}\((reword|squash|fixup|continue)\):")
# A rebase changes a commit's hash, but not these.
IDENTITY = "%at %ae %s"


class Commit(NamedTuple):
    sha: str
    parents: list[str]
    identity: str

    @property
    def subject(self) -> str:
        return self.identity.split(" ", 2)[2]


class History(NamedTuple):
    own: list[Commit]  # oldest first
    foreign: list[tuple[str, str]]  # in order, each change from one commit to another
    elsewhere: list[Commit]  # made here, on a branch that was left


def log(repository: Scratch, revisions: list[str], *options: str) -> list[Commit]:
    if not revisions:
        return []
    words = ("log", "-z", f"--format=%H%n%P%n{IDENTITY}", "--ignore-missing", *options, "--stdin")
    entries = repository.git(*words, stdin="\n".join(revisions) + "\n").split("\0")[:-1]
    fields = (entry.split("\n", 2) for entry in entries)
    return [Commit(sha, parents.split(), identity) for sha, parents, identity in fields]


def merge_base(repository: Scratch, commit: str, others: list[str]) -> str:
    try:
        return repository.git("merge-base", commit, *filter(None, others)).strip()
    except ProbeFailed:  # they have nothing in common
        return ""


def between(repository: Scratch, start: Mark, end: Mark) -> History:
    all_moves = marks.moves_of(repository.top)
    moves = list(takewhile(lambda move: marks.name_of(move) != start.last_move, all_moves))
    shas = [
        move.sha for move in moves if MAKES_A_COMMIT.match(move.why) or REWRITES.match(move.why)
    ]
    made = log(repository, shas, "--no-walk")
    ends = [end.head, *([f"^{start.head}"] if start.head else [])] if end.head else []
    new = log(repository, ends, "--topo-order", "--reverse")
    identities = {commit.identity for commit in (made if all_moves else new)}
    own = [commit for commit in new if commit.identity in identities]

    on_own: set[str] = set()  # with all that was built on them
    later: list[tuple[str, str]] = []
    for commit in new:
        if commit.identity in identities or on_own.intersection(commit.parents):
            on_own.add(commit.sha)
            if commit.identity not in identities and len(commit.parents) == 1:
                [parent] = commit.parents
                since = later.pop()[0] if later and later[-1][1] == parent else parent
                later.append((since, commit.sha))
    brought = [commit for commit in new if commit.sha not in on_own]
    covered = {parent for commit in brought for parent in commit.parents}
    tips = [commit.sha for commit in brought if commit.sha not in covered]

    foreign = []
    has_switched = any(move.why.startswith("checkout:") for move in moves)
    if start.head and (tips or has_switched):  # else what has gone was amended or reset on purpose
        shared = merge_base(repository, start.head, [end.head])
        foreign += [(start.head, shared)] if shared != start.head else []
    for number, tip in enumerate(tips):
        foreign.append((merge_base(repository, tip, [start.head, *tips[:number]]), tip))
    kept = {commit.identity for commit in own}
    elsewhere = [commit for commit in made if has_switched and commit.identity not in kept]
    return History(own, foreign + later, elsewhere)
