"""A document against its repository, and a repository then against now."""

from collections.abc import Iterator
from typing import NamedTuple

from fleet.repo.anchors import Anchors
from handoffs.formats.claims import claims
from handoffs.formats.document import Document


class Difference(NamedTuple):
    kind: str  # conflict, unverifiable or omitted
    subject: str
    claimed: str
    actual: str

    def __str__(self) -> str:
        if self.kind == "omitted":
            return f"{self.subject} is in progress ({self.actual}), and is not mentioned."
        if self.kind == "unverifiable":
            return f"{self.subject} {self.claimed} is unverified: {self.actual}."
        return f"{self.subject}: written as {self.claimed}, but the repository has {self.actual}."


def differences(document: Document, anchors: Anchors) -> Iterator[Difference]:
    claimed, failed = claims(document), anchors.get("failed", {})
    for name, why in failed.items():
        yield Difference("unverifiable", "Everything from", name, why)
    if "git" not in failed:
        tip = anchors["tip"]
        if claimed.branch and claimed.branch != anchors["branch"]:
            yield Difference("conflict", "Branch", claimed.branch, anchors["branch"])
        if claimed.tip and not tip.startswith(claimed.tip):
            yield Difference("conflict", "Tip", claimed.tip, tip[:7] or "no commits")
        for sha in claimed.shas:
            if sha not in anchors["known_commits"] and sha != claimed.tip:
                yield Difference("unverifiable", "Commit", sha, "this repository does not have it")
    for path in claimed.paths:
        if anchors.get("files", {}).get(path) == "" and path not in anchors.get("dirty", []):
            yield Difference("unverifiable", "Path", path, "it is not in the worktree")
    for name, value in anchors.get("project", {}).items():
        if (said := document.stated(name)) and said != value:
            yield Difference("conflict", name, said, value)
    items = {item["id"]: item for item in anchors.get("items", [])}
    prefixes = {name.rpartition("-")[0] for name in items}
    for name, finished in claimed.finished.items():
        if finished and name in items:
            yield Difference("conflict", f"Item {name}", "finished", items[name]["status"])
        elif not finished and name not in items and name.rpartition("-")[0] in prefixes:
            yield Difference("conflict", f"Item {name}", "unfinished", "no such open item")
    for name, item in items.items():
        if item["status"] == "in_progress" and not document.mentions(name):
            yield Difference("omitted", f"Item {name}", "", item["title"])


def some(names: list[str], most: int = 15) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def drift(then: Anchors, now: Anchors) -> list[str]:
    """What changed, and what could not be checked. Empty only if every probe agreed."""
    failed = then.get("failed", {}) | now.get("failed", {})
    lines = [f"Unverified ({name}): {why}" for name, why in failed.items()]
    if "git" not in failed:
        if then["branch"] != now["branch"]:
            lines.append(f"Branch: was {then['branch']}, is now {now['branch']}.")
        if then["tip"] != now["tip"]:
            was, new = (anchors["tip"][:7] or "no commit" for anchors in (then, now))
            lost = " The old tip is not in this branch's history." * now.get("rewritten", False)
            lines.append(f"Tip: was {was}, is now {new}.{lost}")
            commits = now.get("new_commits", now["commits"])
            lines += [f"New commit: {commit[:160]}" for commit in commits[:20]]
            lines += ["There are more commits; see `git log`."] * (len(commits) > 20)
    old_files, new_files = then.get("files", {}), now.get("files", {})
    changed = [
        name for name in old_files if new_files.get(name, old_files[name]) != old_files[name]
    ]
    if changed:
        lines.append(f"Cited or uncommitted files that changed: {some(changed)}.")
    old_lists, new_lists = listed(then), listed(now)
    for (came, went), old in old_lists.items():
        new_names = new_lists.get((came, went), old)
        for label, one, other in ((came, new_names, set(old)), (went, old, set(new_names))):
            if names := [name for name in one if name not in other]:
                lines.append(f"{label}: {some(names)}.")
    old_values, new_values = values(then), values(now)
    lines += [
        f"{name}: was {value}, is now {new_values[name]}."
        for name, value in old_values.items()
        if new_values.get(name, value) != value
    ]
    return lines


def listed(anchors: Anchors) -> dict[tuple[str, str], list[str]]:
    items = anchors.get("items")
    lists = {
        ("Newly uncommitted", "No longer uncommitted"): anchors.get("dirty"),
        ("Specs shipped", "Specs no longer shipped"): anchors.get("shipped"),
        ("Specs begun", "Specs no longer ongoing"): anchors.get("ongoing"),
        ("Items opened", "Items closed"): None if items is None else [i["id"] for i in items],
    }
    return {labels: names for labels, names in lists.items() if names is not None}


def values(anchors: Anchors) -> dict[str, str]:
    found = {f"Item {item['id']}": item["status"] for item in anchors.get("items", [])}
    found |= {f"Gate {name}": command for name, command in anchors.get("gates", {}).items()}
    return found | anchors.get("project", {})


def work_mark(anchors: Anchors | None) -> object:
    """A value that is equal for two probes only if no work reached the repository between them."""
    anchors = anchors or Anchors()
    files = anchors.get("files", {})
    uncommitted = [(name, files.get(name)) for name in anchors.get("dirty", [])]
    return anchors.get("tip"), uncommitted, anchors.get("items")
