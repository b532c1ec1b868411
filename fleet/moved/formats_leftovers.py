"""Released names that nothing of ours calls any more."""

from pathlib import Path

from fleet.repo import anchors, git


def read_git(worktree: Path, shas: list[str], since: str) -> dict[str, object]:
    root = git.root(worktree)
    return {"root": root, **anchors.read_history(root, shas, since)}
