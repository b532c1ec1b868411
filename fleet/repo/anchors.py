"""Anchors: the facts of a repository that a handoff is checked against."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict

from fleet.repo import branches, citations, fingerprints, git, trackers
from fleet.repo.git import ProbeFailed
from fleet.repo.inventory import Inventory
from fleet.text import one_line, spelled

MOST_FILES = 500  # dirty files that anchors list in the clear, and as many cited ones
MOST_WATCHED = 100_000  # of each kind
MOST_PUSHES = 10  # branches whose commits are counted
LONGEST_VALUE = 200


class Lookups(TypedDict, total=False):
    """What a document's claims need looked up. A probe spends nothing on what none claims."""

    shas: list[str]
    files: list[str]
    branches: list[str]
    pushes: list[str]  # branches, with "" for the current one


class Anchors(TypedDict, total=False):
    """An anchor whose probe failed is absent, and `failed` says why."""

    failed: dict[str, str]
    repository: str
    branch: str
    tip: str
    root: str
    commits: list[str]  # the latest few that belong to this work
    new_commits: list[str]  # since the tip given as `since`
    rewritten: bool  # that tip is no longer in the branch's history
    holders: list[branches.Holder]  # where its work is, then
    # The answers to `Lookups`
    known_commits: list[str]
    absent: list[str]
    tips: dict[str, list[str]]  # a branch's own, and those of its namesakes on remotes
    pushed: dict[str, branches.Pushed]
    dirty: list[str]  # the first uncommitted files
    dirty_count: int
    untracked_count: int  # they come last
    has_filters: bool  # as in `git.Status`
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
    lookups: Lookups | None = None,
    cited: Iterable[str] = (),
    since: str = "",
    project: Mapping[str, list[str]] | None = None,
    began: float = 0,
) -> Anchors:
    """Probe everything that can be probed.

    `project` holds the operator's own commands, and `began` is when the agent did.
    """
    found = Anchors(failed={})
    lookups = lookups or Lookups()
    root = worktree
    dirty: list[str] = []
    with noting_failure(found, "git"):
        is_the_top = (worktree / ".git/HEAD").exists() or (worktree / ".git").is_file()
        root = worktree.resolve() if is_the_top else git.root(worktree)
        status = git.status(root)
        branch, tip, dirty = status.branch, status.tip, status.dirty
        history = Anchors(root=str(root), branch=branch, tip=tip, dirty=dirty)
        history["untracked_count"] = status.untracked
        history["has_filters"] = status.has_filters
        history["commits"] = branches.own_commits(root, branch, began) if tip else []
        history |= look_up(root, lookups, status, history["commits"])
        if since and tip and since != tip:
            history |= moves_since(root, since, status)
        found |= history
    if not worktree.is_dir():
        return spelled(found)

    with noting_failure(found, "files"):
        cited = list(cited)
        is_resolved = since and not lookups.get("files")  # by the probe that found that tip
        if "git" not in found["failed"] and not is_resolved:
            listing = citations.Listing(root, worktree, cited, dirty)
            cited = list(dict.fromkeys(cited + listing.meant()))
            found["absent"] = listing.absent(lookups.get("files", []))
        watch_files(found, root, worktree, cited)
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


def look_up(root: Path, lookups: Lookups, status: git.Status, commits: list[str]) -> Anchors:
    """git is asked only what its status and the latest commits have not told."""
    seen = [status.tip, *(commit.partition(" ")[0] for commit in commits)]
    shas = lookups.get("shas", [])
    known = [sha for sha in shas if any(each.startswith(sha) for each in seen)]
    known += git.known_commits(root, [sha for sha in shas if sha not in known])
    found = Anchors(known_commits=known, tips={}, pushed={})

    pushes = {name or status.branch for name in lookups.get("pushes", []) if status.tip}
    if status.branch in pushes and branches.is_level_with_remote(status):
        found["pushed"][status.branch] = branches.Pushed(unpushed=0, is_on_remote=True)
        pushes.remove(status.branch)
    others = set(lookups.get("branches", [])) - {status.branch}
    refs = branches.tips(root) if others or pushes else {}
    for name in others:
        if named := branches.refs_named(name, refs):
            found["tips"][name] = [refs[ref] for ref in sorted(named)]
    for name in sorted(pushes, key=lambda name: name != status.branch)[:MOST_PUSHES]:
        if pushed := branches.pushed(root, name, refs):
            found["pushed"][name] = pushed
    return found


def moves_since(root: Path, since: str, status: git.Status) -> Anchors:
    is_an_id = git.SHA.fullmatch(since)
    base = git.answer(root, "merge-base", since, status.tip) if is_an_id else ""
    found = Anchors(rewritten=not base.startswith(since))
    found["new_commits"] = git.log(root, f"{base}..{status.tip}", limit=50) if base else []
    if found["rewritten"] and is_an_id:
        found["holders"] = branches.holders(root, since, status.branch)
    return found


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
