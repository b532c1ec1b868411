"""Domains against the code: what drifted, who knows a path, and what nobody covers."""

import posixpath
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import combinations, islice

from adepts.workpad.answers import Drift, Gap, Overlap, Owners, Survey
from adepts.workpad.domains import Domain
from adepts.workpad.files import Pad
from adepts.workpad.index import verified_at
from fleet.repo import git

MOST_LISTED = 200  # commits, overlaps or gaps
MOST_PAIRED = 20  # of the domains that cover one file


def drift(pad: Pad, domain: Domain) -> Drift:
    """Built from `covers` as pathspecs. The command stored in handoff.md is never run."""
    sha = verified_at(pad, domain)
    if not sha:
        return unknown_drift(domain, sha, "handoff.md has no verified-at.")
    if not domain.covers:
        return unknown_drift(domain, sha, "It covers nothing.")
    try:
        if not git.known_commits(pad.checkout, [sha]):
            return unknown_drift(domain, sha, f"The repository has no commit {sha}.")
        return drift_since(pad, domain, sha)
    except git.ProbeFailed as error:
        return unknown_drift(domain, sha, str(error))


def unknown_drift(domain: Domain, sha: str, why: str) -> Drift:
    return Drift(
        slug=domain.slug,
        verified_at=sha or None,
        state="unknown",
        why=why,
        commits=[],
        uncommitted=[],
        files=[],
    )


def drift_since(pad: Pad, domain: Domain, sha: str) -> Drift:
    specs = [pathspec(pattern) for pattern in domain.covers]
    commits = git.log(pad.checkout, f"{sha}..HEAD", "--", *specs, limit=MOST_LISTED)
    committed = git.paths(pad.checkout, "diff-tree", "-r", "--name-only", sha, "HEAD", "--", *specs)
    _, _, uncommitted = git.status(pad.checkout, *specs)
    files = sorted({*committed, *uncommitted})
    return Drift(
        slug=domain.slug,
        verified_at=sha,
        state="drifted" if files or commits else "current",
        why="",
        commits=commits,
        uncommitted=uncommitted,
        files=files,
    )


def pathspec(pattern: str) -> str:
    return ":(top)" if pattern == "." else f":(top){pattern}"


def drift_text(found: Drift) -> str:
    head = f"{found['slug']}: {found['state']}"
    if found["state"] == "unknown":
        return f"{head}. {found['why']}"

    lines = [f"{head} since {found['verified_at']}"]
    lines += [f"  commit {commit}" for commit in found["commits"]]
    uncommitted = set(found["uncommitted"])
    for name in found["files"]:
        remark = " (uncommitted)" if name in uncommitted else ""
        lines.append(f"  verify again: {name}{remark}")
    return "\n".join(lines)


def covers(pattern: str, path: str) -> bool:
    """As git reads a pathspec: a folder covers all below it, and `*` crosses folders."""
    folder = pattern.rstrip("/")
    return folder in (".", path) or path.startswith(f"{folder}/") or fnmatchcase(path, pattern)


def literal_start(pattern: str) -> str:
    """What every path that the pattern covers begins with."""
    if pattern == ".":
        return ""
    return re.split(r"[*?\[]", pattern)[0].rstrip("/")


def folders_of(path: str) -> list[str]:
    """Outermost first, each with its final slash."""
    return [path[: slash.end()] for slash in re.finditer("/", path)]


class Coverage:
    def __init__(self, pad: Pad, domains: list[Domain]) -> None:
        self.pad = pad
        self.domains = [domain for domain in domains if not domain.has_moved]

    @cached_property
    def files(self) -> list[str] | None:
        """Sorted. None outside a repository."""
        try:
            listed = git.paths(self.pad.checkout, "ls-files", "-co", "--exclude-standard")
        except git.ProbeFailed:
            return None
        return sorted(set(listed))

    def matched(self, pattern: str) -> list[str]:
        files = self.files or []
        start = literal_start(pattern)
        found = []
        for path in islice(files, bisect_left(files, start), None):
            if not path.startswith(start):
                break
            if covers(pattern, path):
                found.append(path)
        return found

    def breadth(self, pattern: str) -> tuple[int, int, int]:
        """Fewer files make a pattern stricter. Among equals, the more spelled out one is."""
        return len(self.matched(pattern)), -len(literal_start(pattern)), -len(pattern)

    def who(self, path: str) -> Owners:
        """The domains that cover a path, strictest first."""
        path = posixpath.normpath(path)
        ranked = sorted(
            (self.breadth(pattern), domain.slug)
            for domain in self.domains
            for pattern in domain.covers
            if covers(pattern, path)
        )
        slugs = list(dict.fromkeys(slug for _, slug in ranked))
        return Owners(path=path, domain=slugs[0] if slugs else None, also=slugs[1:])

    def survey(self) -> Survey:
        if self.files is None:
            return Survey(known=False, overlaps=[], uncovered=[])
        return Survey(known=True, overlaps=self.overlaps(), uncovered=self.gaps())

    @cached_property
    def slugs_by_file(self) -> dict[str, set[str]]:
        slugs = defaultdict(set)
        for domain in self.domains:
            for pattern in domain.covers:
                for path in self.matched(pattern):
                    slugs[path].add(domain.slug)
        return dict(slugs)

    def overlaps(self) -> list[Overlap]:
        groups = Counter(tuple(sorted(slugs)) for slugs in self.slugs_by_file.values())
        shared: Counter[tuple[str, str]] = Counter()
        for slugs, files in groups.items():
            for pair in combinations(slugs[:MOST_PAIRED], 2):
                shared[pair] += files
        largest = shared.most_common(MOST_LISTED)
        return [Overlap(domains=list(pair), files=files) for pair, files in largest]

    def gaps(self) -> list[Gap]:
        """An uncovered file counts towards its outermost folder in which nothing is covered."""
        touched = {folder for path in self.slugs_by_file for folder in folders_of(path)}
        gaps: Counter[str] = Counter()
        for path in self.files or []:
            if path in self.slugs_by_file or self.is_in_the_workpad(path):
                continue
            untouched = (folder for folder in folders_of(path) if folder not in touched)
            gaps[next(untouched, path)] += 1
        return [Gap(path=path, files=files) for path, files in gaps.most_common(MOST_LISTED)]

    def is_in_the_workpad(self, path: str) -> bool:
        return f"{self.pad.checkout}/{path}".startswith(f"{self.pad.root}/")
