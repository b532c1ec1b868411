"""A checkout against its repository's trunk. Only what the trunk has is solid knowledge."""

from pathlib import Path

from fleet.repo import git
from fleet.repo.branches import TRUNKS

REMOTE_DEFAULT = "refs/remotes/origin/HEAD"


def trunk_refs(checkout: Path) -> list[str]:
    default = git.answer(checkout, "symbolic-ref", REMOTE_DEFAULT).split("/", 3)[-1]
    places = ("heads", "remotes/origin", "remotes/upstream")
    wanted = {f"refs/{place}/{name}" for place in places for name in (*TRUNKS, default) if name}
    listed = git.answer(checkout, "for-each-ref", "--format=%(refname)", *wanted)
    return [ref for ref in listed.splitlines() if ref in wanted]


def solid_commit(checkout: Path, commit: str = "HEAD") -> str:
    """The commit if the trunk has it, or else where its branch left the trunk. Empty if none.

    A branch's own commits may be rebased, squashed or never merged, so drift cannot count from one.
    """
    trunks = trunk_refs(checkout)
    shared = git.answer(checkout, "merge-base", commit, *trunks) if trunks else ""
    return git.answer(checkout, "rev-parse", "--short", "--verify", shared or commit)


def unmerged(checkout: Path) -> set[str]:
    """The short ids of the commits here that the trunk lacks."""
    trunks = trunk_refs(checkout)
    words = ("rev-list", "--abbrev-commit", "HEAD", "--not", *trunks, "--")
    return set(git.answer(checkout, *words).split()) if trunks else set()


def merged_branches(checkout: Path) -> set[str]:
    """Other than the one that is checked out, which may have uncommitted work."""
    into = [f"--merged={ref}" for ref in trunk_refs(checkout)]
    words = ("for-each-ref", "--format=%(refname:lstrip=2)", *into, "refs/heads")
    return set(git.answer(checkout, *words).split()) - {branch_of(checkout)} if into else set()


def branch_of(checkout: Path) -> str:
    """A detached worktree goes by its folder's name."""
    return git.answer(checkout, "branch", "--show-current") or checkout.name


def branch_in_flight(checkout: Path, specs: list[str]) -> str:
    """Its branch, if that is no trunk and has changes to these paths that the trunk lacks."""
    trunks, branch = trunk_refs(checkout), branch_of(checkout)
    if not trunks or f"refs/heads/{branch}" in trunks:
        return ""
    try:
        unmerged = git.git(checkout, "rev-list", "-1", "HEAD", "--not", *trunks, "--", *specs)
        return branch if unmerged or git.status(checkout, *specs).dirty else ""
    except git.ProbeFailed:  # in doubt, nothing is solid
        return branch
