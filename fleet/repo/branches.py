"""Branches: which commits are one's own, how much of one is pushed, and which holds some work.

All of it is read from this clone. The remote is as git last saw it.
"""

import time
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from fleet.repo import git, reflog
from fleet.repo.git import ProbeFailed, Status

TRUNKS = ("main", "master", "trunk", "develop")
DETACHED = "(detached)"
MOST_OWN = 5
MOST_SEARCHED = 12  # branches, for work that was squashed
SEARCH_SECONDS = 2
MOST_OF_IT = 0.8
# No program of the repository's may draw a patch.
PATCH = (
    "-p",
    "-U0",
    "--no-ext-diff",
    "--no-textconv",
    "--no-renames",
    "--no-color",
    "--full-index",
)


class Pushed(TypedDict):
    unpushed: int  # commits that no remote's branch has
    is_on_remote: bool  # a remote has a branch of its name


class Holder(TypedDict):
    branch: str
    how: str  # "commits", or else how much of their changes: "all" or "most"


def own_commits(root: Path, branch: str, began: float) -> list[str]:
    """The latest of those that the trunk lacks, or else of those made here since `began`."""
    if branch not in (*TRUNKS, DETACHED):
        places = ("heads", "remotes/origin", "remotes/upstream")
        trunks = [f"^refs/{place}/{name}" for place in places for name in (*TRUNKS, "HEAD")]
        own = git.log(
            root, "--ignore-missing", "--first-parent", "HEAD", *trunks, "--", limit=MOST_OWN
        )
        if own:
            return own
    try:
        made = {move.subject for move in reflog.read(root).commits if move.at >= int(began)}
    except ProbeFailed:
        return []
    if not made:
        return []
    # By subject, since a rebase gives them new ids
    recent = git.log(root, f"--since=@{max(int(began), 1)} +0000", "HEAD", "--", limit=50)
    return [commit for commit in recent if commit.partition(" ")[2] in made][:MOST_OWN]


def tips(root: Path) -> dict[str, str]:
    """Of local and remote branches, by their full names, the latest first."""
    listing = (
        "for-each-ref",
        "--sort=-committerdate",
        "--format=%(refname) %(objectname) %(symref)",
    )
    rows = (
        line.split(" ")
        for line in git.git(root, *listing, "refs/heads", "refs/remotes").splitlines()
    )
    return {name: sha for name, sha, points_to in rows if not points_to}


def short_name(ref: str) -> str:
    return ref.split("/", 2)[2]


def refs_named(name: str, refs: dict[str, str]) -> list[str]:
    """The local branch, and each remote's of that name."""
    return [
        ref
        for ref in refs
        if short_name(ref) == name
        or (ref.startswith("refs/remotes/") and short_name(ref).partition("/")[2] == name)
    ]


def is_level_with_remote(status: Status) -> bool:
    """As `git status` has already told."""
    return status.ahead == 0 and status.upstream.endswith(f"/{status.branch}")


def pushed(root: Path, name: str, refs: dict[str, str]) -> Pushed | None:
    """None where a push may have left no trace in this clone."""
    local = "HEAD" if name == DETACHED else f"refs/heads/{name}"
    if name != DETACHED and local not in refs:
        return None
    is_on_remote = any(ref != local for ref in refs_named(name, refs))
    if not is_on_remote:
        settings = git.settings(root)
        remotes = [
            key.removesuffix("url")
            for key in settings
            if key.startswith("remote.") and key.endswith(".url")
        ]
        follows_all = all("*" in settings.get(f"{remote}fetch", "") for remote in remotes)
        was_pushed = settings.get(f"branch.{name}.merge") == local  # to an address, or since pruned
        if was_pushed or not follows_all:
            return None
    count = git.git(root, "rev-list", "--count", local, "--not", "--remotes", "--")
    return Pushed(unpushed=int(count), is_on_remote=is_on_remote)


def holders(root: Path, tip: str, current: str) -> list[Holder]:
    """Where the work up to a commit is, now that the current branch's history lacks it."""
    listing = ("for-each-ref", "--format=%(refname)", f"--contains={tip}")
    refs = tips(root)
    containing = git.answer(root, *listing, "refs/heads", "refs/remotes").splitlines()
    found = [Holder(branch=short_name(ref), how="commits") for ref in containing if ref in refs][:3]

    here = f"refs/heads/{current}"
    others = [] if found else sorted(refs, key=lambda ref: ref.startswith("refs/remotes/"))
    deadline = time.monotonic() + SEARCH_SECONDS
    for ref in list(dict.fromkeys([here, *others]))[:MOST_SEARCHED]:
        if ref not in refs or time.monotonic() > deadline:
            continue
        with suppress(ProbeFailed):
            share = share_held(root, tip, ref)
            if share >= MOST_OF_IT:
                return [Holder(branch=short_name(ref), how="all" if share == 1 else "most"), *found]
    return found


def share_held(root: Path, tip: str, ref: str) -> float:
    """How many of the lines that `tip` changed the branch has changed alike, and not changed back."""
    base = git.git(root, "merge-base", tip, ref).strip()
    names = git.paths(root, "diff-tree", "-r", "--name-only", "--no-renames", base, tip)

    def changes(end: str) -> set[tuple[str, str]]:
        words = ("--literal-pathspecs", "diff-tree", "-r", *PATCH, base, end, "--", *names)
        return changed_lines(git.git(root, *words, timeout=SEARCH_SECONDS))

    ours = changes(tip) if names else set()
    return len(ours & changes(ref)) / len(ours) if ours else 0


def changed_lines(patch: str) -> set[tuple[str, str]]:
    """Each with its file. A binary file's new id stands for its lines."""
    found = set()
    file = blobs = ""
    in_header = False
    for line in patch.split("\n"):
        if line.startswith("diff --git "):
            file, in_header = line, True
        elif line.startswith("@@"):
            in_header = False
        elif line.startswith("index "):
            blobs = line
        elif line.startswith("Binary files "):
            found.add((file, blobs.partition("..")[2]))
        elif line.startswith(("+", "-")) and not in_header:
            found.add((file, line))
    return found
