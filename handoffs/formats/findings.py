"""A document against its repository, and the words for what a probe found."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from fleet.repo import fingerprints
from fleet.repo.anchors import Anchors, dirty_count, inventory
from handoffs.formats.claims import MOST, Claims, claims
from handoffs.formats.document import Document


class Mismatch(StrEnum):
    CONFLICT = "conflict"
    UNVERIFIABLE = "unverifiable"
    OMITTED = "omitted"


class Difference(NamedTuple):
    kind: str  # a Mismatch
    subject: str
    claimed: str
    actual: str

    def __str__(self) -> str:
        if self.kind == Mismatch.OMITTED:
            return f"{self.subject} is in progress ({self.actual}), and is not mentioned."
        if self.kind == Mismatch.UNVERIFIABLE:
            return f"{self.subject} {self.claimed} is unverified: {self.actual}."
        return f"{self.subject}: written as {self.claimed}, but the repository has {self.actual}."


def differences(document: Document, anchors: Anchors) -> Iterator[Difference]:
    claimed = claims(document)
    failed = anchors.get("failed", {})
    for name, why in failed.items():
        yield Difference(Mismatch.UNVERIFIABLE, "Everything from", name, why)
    if "git" not in failed:
        if claimed.branch and claimed.branch != anchors["branch"]:
            yield Difference(Mismatch.CONFLICT, "Branch", claimed.branch, anchors["branch"])
        if claimed.tip and not anchors["tip"].startswith(claimed.tip):
            yield Difference(
                Mismatch.CONFLICT, "Tip", claimed.tip, anchors["tip"][:7] or "no commits"
            )
        for sha in claimed.shas:
            if sha not in anchors["known_commits"] and sha != claimed.tip:
                why = "this repository does not have it"
                yield Difference(Mismatch.UNVERIFIABLE, "Commit", sha, why)

    dirty, files = inventory(anchors)
    absent = {name for name, found in files.items() if found == fingerprints.MISSING}
    unknown = absent - set(dirty)  # git knows of a file whose deletion is not yet committed
    paths = [path for path in claimed.paths if path in unknown]
    for path in paths[:MOST]:
        yield Difference(Mismatch.UNVERIFIABLE, "Path", path, "it is not in the worktree")
    if len(paths) > MOST:
        why = f"{len(paths) - MOST} more are not in the worktree"
        yield Difference(Mismatch.UNVERIFIABLE, "Everything from", "further paths", why)

    for name, value in anchors.get("project", {}).items():
        said = document.stated(name)
        if said and said != value:
            yield Difference(Mismatch.CONFLICT, name, said, value)
    yield from against_tracker(document, claimed, anchors)


def against_tracker(document: Document, claimed: Claims, anchors: Anchors) -> Iterator[Difference]:
    items = {item["id"]: item for item in anchors.get("items", [])}
    prefixes = {name.rpartition("-")[0] for name in items}
    for name, finished in claimed.finished.items():
        is_open = name in items
        looks_like_an_item = name.rpartition("-")[0] in prefixes
        if finished and is_open:
            yield Difference(Mismatch.CONFLICT, f"Item {name}", "finished", items[name]["status"])
        elif not finished and not is_open and looks_like_an_item:
            yield Difference(Mismatch.CONFLICT, f"Item {name}", "unfinished", "no such open item")
    for name, item in items.items():
        mention = rf"(?<![\w-]){re.escape(name)}(?![\w-])"
        if item["status"] == "in_progress" and not re.search(mention, document.text):
            yield Difference(Mismatch.OMITTED, f"Item {name}", "", item["title"])


def some(names: list[str], most: int = 15, total: int = 0) -> str:
    """The first few names. Give the `total` if `names` is itself only a beginning."""
    shown = names[:most]
    more = max(total, len(names)) - len(shown)
    if more:
        return f"{', '.join(shown)} and {more} more"
    return ", ".join(shown)


def uncommitted(anchors: Anchors) -> str:
    return some(anchors.get("dirty", []), total=dirty_count(anchors))


def work_mark(anchors: Anchors | None) -> object:
    """A value that is equal for two probes only if they found the same work in the repository."""
    anchors = anchors or Anchors()
    dirty, files = inventory(anchors)
    contents = {name: fingerprints.shorten(files.get(name, "")) for name in dirty}
    return anchors.get("tip"), dirty_count(anchors), contents, anchors.get("items")
