"""Domains against the code: what drifted, who knows a path, and what nobody covers."""

import posixpath
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import combinations, islice, takewhile
from typing import Any

from adepts.workpad.domains import Domain
from adepts.workpad.files import Pad
from adepts.workpad.index import verified_at
from fleet.repo import git


def drift(pad: Pad, domain: Domain) -> dict[str, Any]:
    """Built from `covers` as pathspecs. The command stored in handoff.md is never run."""
    sha = verified_at(pad, domain)
    found: dict[str, Any] = {"slug": domain.slug, "verified_at": sha or None, "state": "unknown"}
    found |= {"why": "", "commits": [], "uncommitted": [], "files": []}
    if not sha or not domain.covers:
        return found | {"why": "It covers nothing." if sha else "handoff.md has no verified-at."}
    specs = [":(top)" + ("" if pattern == "." else pattern) for pattern in domain.covers]
    try:
        if not git.known_commits(pad.checkout, [sha]):
            return found | {"why": f"The repository has no commit {sha}."}
        commits = git.log(pad.checkout, f"{sha}..HEAD", "--", *specs, limit=200)
        changed = git.paths(
            pad.checkout, "diff-tree", "-r", "--name-only", sha, "HEAD", "--", *specs
        )
        dirty = git.status(pad.checkout, *specs)[2]
    except git.ProbeFailed as error:
        return found | {"why": str(error)}
    files = sorted({*changed, *dirty})
    state = "drifted" if files or commits else "current"
    return found | {"state": state, "commits": commits, "uncommitted": dirty, "files": files}


def drift_text(found: dict[str, Any]) -> str:
    head = f"{found['slug']}: {found['state']}"
    if found["state"] == "unknown":
        return f"{head}. {found['why']}"
    lines = [f"  commit {commit}" for commit in found["commits"]]
    lines += [
        f"  verify again: {n}{' (uncommitted)' * (n in found['uncommitted'])}"
        for n in found["files"]
    ]
    return "\n".join([f"{head} since {found['verified_at']}", *lines])


def covers(pattern: str, path: str) -> bool:
    """As git reads a pathspec: a folder covers all below it, and `*` crosses folders."""
    folder = pattern.rstrip("/")
    return folder in (".", path) or path.startswith(f"{folder}/") or fnmatchcase(path, pattern)


def literal_start(pattern: str) -> str:
    return "" if pattern == "." else re.split(r"[*?\[]", pattern)[0].rstrip("/")


class Coverage:
    def __init__(self, pad: Pad, domains: list[Domain]) -> None:
        self.pad = pad
        self.domains = [domain for domain in domains if domain.status not in ("split", "merged")]

    @cached_property
    def files(self) -> list[str] | None:
        """None outside a repository."""
        try:
            return sorted(
                set(git.paths(self.pad.checkout, "ls-files", "-co", "--exclude-standard"))
            )
        except git.ProbeFailed:
            return None

    def matched(self, pattern: str) -> list[str]:
        files, start = self.files or [], literal_start(pattern)
        nearby = takewhile(
            lambda f: f.startswith(start), islice(files, bisect_left(files, start), None)
        )
        return [path for path in nearby if covers(pattern, path)]

    def who(self, path: str) -> dict[str, Any]:
        """The strictest domain is the one whose matching pattern covers the fewest files."""
        path = posixpath.normpath(path)
        ranked = sorted(
            (len(self.matched(pattern)), -len(literal_start(pattern)), -len(pattern), domain.slug)
            for domain in self.domains
            for pattern in domain.covers
            if covers(pattern, path)
        )
        first, *others = dict.fromkeys(rank[-1] for rank in ranked) or [""]
        return {"path": path, "domain": first or None, "also": others}

    def survey(self) -> dict[str, Any]:
        if self.files is None:
            return {"known": False, "overlaps": [], "uncovered": []}
        owners: dict[str, set[str]] = defaultdict(set)
        for domain in self.domains:
            for path in (path for pattern in domain.covers for path in self.matched(pattern)):
                owners[path].add(domain.slug)
        groups = Counter(tuple(sorted(slugs)) for slugs in owners.values() if len(slugs) > 1)
        shared: Counter[tuple[str, str]] = Counter()
        for slugs, count in groups.items():
            shared.update(dict.fromkeys(combinations(slugs[:20], 2), count))
        touched = {folder for path in owners for folder in folders_of(path)}
        gaps = Counter(
            next((folder for folder in folders_of(path) if folder not in touched), path)
            for path in self.files
            if path not in owners
            and not f"{self.pad.checkout}/{path}".startswith(f"{self.pad.root}/")
        )
        return {
            "known": True,
            "overlaps": [
                {"domains": list(pair), "files": n} for pair, n in shared.most_common(200)
            ],
            "uncovered": [{"path": path, "files": n} for path, n in gaps.most_common(200)],
        }


def folders_of(path: str) -> list[str]:
    return [path[: slash.end()] for slash in re.finditer("/", path)]
