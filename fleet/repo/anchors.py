"""Anchors: the facts of a repository that a handoff is checked against."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypedDict, cast

import yaml

from fleet.repo import git, trackers
from fleet.repo.git import ProbeFailed

MOST_FILES = 500
HASHED_BYTES = 4 * 1024 * 1024


class Anchors(TypedDict, total=False):
    """An anchor whose probe failed is absent, and `failed` says why."""

    failed: dict[str, str]
    repository: str
    branch: str
    tip: str
    dirty: list[str]
    commits: list[str]
    new_commits: list[str]  # since the tip given as `since`
    rewritten: bool  # that tip is no longer in the branch's history
    known_commits: list[str]  # of those asked about
    files: dict[str, str]  # cited and dirty paths: a digest, or "" if missing
    shipped: list[str]
    ongoing: list[str]
    gates: dict[str, str]
    items: list[trackers.Item]
    project: dict[str, str]


def probe(
    worktree: Path,
    shas: Iterable[str] = (),
    cited: Iterable[str] = (),
    since: str = "",
    project: Mapping[str, list[str]] | None = None,
) -> Anchors:
    """Probe everything that can be probed. `project` holds the operator's own commands."""
    failed: dict[str, str] = {}
    found: dict[str, Any] = {"failed": failed}

    def attempt(name: str, read: Callable[[], Any]) -> None:
        try:
            found[name] = read()
        except (ProbeFailed, OSError, ValueError, yaml.YAMLError) as error:
            failed[name] = " ".join(str(error).split())[:200]

    attempt("git", lambda: read_git(worktree, list(shas), since))
    found |= found.pop("git", {})
    if worktree.is_dir():
        root = found.pop("root", worktree)
        names = [*list(cited)[:MOST_FILES], *found.get("dirty", [])[:MOST_FILES]]
        attempt("files", lambda: digests(root, worktree, names))
        attempt("shipped", lambda: listing(root / "docs/tasks/completed"))
        attempt("ongoing", lambda: listing(root / "docs/tasks/ongoing"))
        attempt("gates", lambda: gate_commands(root / "substrate.yaml"))
        attempt("items", lambda: trackers.open_items(root))
        found["project"] = {}
        for name, argv in (project or {}).items():
            try:
                found["project"][name] = " ".join(git.run(worktree, argv).split())[:200]
            except ProbeFailed as error:
                failed[f"anchor {name}"] = str(error)
    return cast(Anchors, found)


def read_git(worktree: Path, shas: list[str], since: str) -> dict[str, Any]:
    root = git.root(worktree)
    branch, tip, dirty = git.status(root)
    found = {"root": root, "branch": branch, "tip": tip, "dirty": dirty}
    found["commits"] = git.log(root, limit=15) if tip else []
    found["known_commits"] = git.known_commits(root, shas)
    if since and tip and since != tip:
        base = git.answer(root, "merge-base", since, tip) if git.SHA.fullmatch(since) else ""
        new = git.log(root, f"{base}..{tip}", limit=50) if base else []
        return found | {"rewritten": not base.startswith(since), "new_commits": new}
    return found


def digests(root: Path, worktree: Path, names: list[str]) -> dict[str, str]:
    """Paths outside the repository are left out: they are not ours to read."""
    found = {}
    for name in names:
        path = (root / name if (root / name).exists() else worktree / name).resolve()
        if not path.is_relative_to(root.resolve()):
            continue
        if path.is_file():
            with path.open("rb") as file:
                digest = hashlib.sha256(file.read(HASHED_BYTES)).hexdigest()[:16]
            found[name] = f"{digest}:{path.stat().st_size}"
        else:
            found[name] = "folder" if path.is_dir() else ""
    return found


def listing(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("[!.]*"))


def gate_commands(path: Path) -> dict[str, str]:
    """Shown to the agent, never run."""
    if not path.exists():
        return {}
    config = yaml.load(path.read_text(encoding="utf-8-sig"), yaml.BaseLoader)
    if not isinstance(config, dict):
        return {}
    gate = config["gate"] if isinstance(config.get("gate"), dict) else {}
    commands = {n: gate.get(n) or config.get(f"gate.{n}") for n in ("compile", "test", "lint")}
    return {name: command for name, command in commands.items() if isinstance(command, str)}
