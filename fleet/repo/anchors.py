"""Anchors: the facts of a repository that a handoff is checked against."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict

from fleet.repo import fingerprints, git, trackers
from fleet.repo.git import ProbeFailed
from fleet.repo.inventory import Inventory
from fleet.text import one_line, spelled

MOST_FILES = 500  # dirty files that anchors list in the clear, and as many cited ones
MOST_WATCHED = 100_000  # of each kind
LONGEST_VALUE = 200


class Anchors(TypedDict, total=False):
    """An anchor whose probe failed is absent, and `failed` says why."""

    failed: dict[str, str]
    repository: str
    branch: str
    tip: str
    commits: list[str]
    new_commits: list[str]  # since the tip given as `since`
    rewritten: bool  # that tip is no longer in the branch's history
    known_commits: list[str]  # of those asked about
    dirty: list[str]  # the first uncommitted files
    dirty_count: int
    files: dict[str, str]  # the fingerprints of the first cited and dirty paths
    inventory: str  # all of them, packed, if there are more than `dirty` and `files` hold
    file_drift: list[str]  # in place of `inventory`, once that has been compared
    shipped: list[str]
    ongoing: list[str]
    gates: dict[str, str]
    items: list[trackers.Item]
    project: dict[str, str]


def dirty_count(anchors: Anchors) -> int:
    return anchors.get("dirty_count", len(anchors.get("dirty", [])))


def inventory(anchors: Anchors) -> Inventory:
    if "inventory" in anchors:
        return Inventory.unpack(anchors["inventory"])
    return Inventory(anchors.get("dirty", []), anchors.get("files", {}))


def watched(anchors: Anchors) -> list[str]:
    """What a later probe must be told to read. It finds the uncommitted files by itself."""
    dirty, files = inventory(anchors)
    found_again = set(dirty[MOST_FILES:])
    return [name for name in files if name not in found_again]


def probe(
    worktree: Path,
    shas: Iterable[str] = (),
    cited: Iterable[str] = (),
    since: str = "",
    project: Mapping[str, list[str]] | None = None,
) -> Anchors:
    """Probe everything that can be probed. `project` holds the operator's own commands."""
    found = Anchors(failed={})
    root = worktree
    with noting_failure(found, "git"):
        root = git.root(worktree)
        branch, tip, dirty = git.status(root)
        history = Anchors(branch=branch, tip=tip, dirty=dirty)
        history["commits"] = git.log(root, limit=15) if tip else []
        history["known_commits"] = git.known_commits(root, list(shas))
        if since and tip and since != tip:
            base = git.answer(root, "merge-base", since, tip) if git.SHA.fullmatch(since) else ""
            history["rewritten"] = not base.startswith(since)
            history["new_commits"] = git.log(root, f"{base}..{tip}", limit=50) if base else []
        found |= history
    if not worktree.is_dir():
        return spelled(found)

    with noting_failure(found, "files"):
        watch_files(found, root, worktree, list(cited))
    with noting_failure(found, "shipped"):
        found["shipped"] = sorted(path.name for path in root.glob("docs/tasks/completed/[!.]*"))
    with noting_failure(found, "ongoing"):
        found["ongoing"] = sorted(path.name for path in root.glob("docs/tasks/ongoing/[!.]*"))
    with noting_failure(found, "gates"):
        found["gates"] = gate_commands(root / "substrate.yaml")
    with noting_failure(found, "items"):
        found["items"] = trackers.open_items(root)
    found["project"] = {}
    for name, argv in (project or {}).items():
        with noting_failure(found, f"anchor {name}"):
            line = " ".join(git.run(worktree, argv).split())
            if len(line) > LONGEST_VALUE:  # with a digest, a change in its tail still shows
                line = f"{line[:LONGEST_VALUE]}… ({fingerprints.digest(line.encode())})"
            found["project"][name] = line
    return spelled(found)


@contextmanager
def noting_failure(found: Anchors, name: str) -> Iterator[None]:
    try:
        yield
    except (ProbeFailed, OSError, ValueError, RecursionError) as error:
        found["failed"][name] = one_line(spelled(str(error)), LONGEST_VALUE)


def watch_files(found: Anchors, root: Path, worktree: Path, cited: list[str]) -> None:
    """Add the files' fingerprints to `found`, and pack what is too long to list."""
    # A file can be dirty twice: deleted from the index, and untracked.
    dirty = list(dict.fromkeys(found.get("dirty", [])))
    if "dirty" in found:
        found["dirty"] = dirty[:MOST_FILES]
        found["dirty_count"] = len(dirty)
    for kind, names in {"cited": cited, "uncommitted": dirty}.items():
        if len(names) > MOST_WATCHED:
            why = f"only the first {MOST_WATCHED:,} of {len(names):,} are watched"
            found["failed"][f"further {kind} files"] = why

    files = fingerprints.digests(root, worktree, cited[:MOST_WATCHED] + dirty[:MOST_WATCHED])
    listed = cited[:MOST_FILES] + dirty[:MOST_FILES]
    found["files"] = {name: files[name] for name in listed if name in files}
    if len(dirty) > MOST_FILES or len(files) > len(found["files"]):
        found["inventory"] = Inventory(dirty[:MOST_WATCHED], files).pack()


def gate_commands(path: Path) -> dict[str, str]:
    """Shown to the agent, never run."""
    if not path.exists():
        return {}
    import yaml  # few repositories have the file

    try:
        config = yaml.load(path.read_text(encoding="utf-8-sig"), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ProbeFailed(str(error)) from error
    if not isinstance(config, dict):
        return {}
    nested = config["gate"] if isinstance(config.get("gate"), dict) else {}
    commands = {}
    for name in ("compile", "test", "lint"):
        command = nested.get(name) or config.get(f"gate.{name}")
        if isinstance(command, str):
            commands[name] = command
    return commands
