"""Domains against the code: what drifted, who knows a path, and what nobody covers."""

import posixpath
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import combinations, islice

from adepts.workpad import pathspecs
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
    try:
        why = obstacle(pad, domain, sha)
        return unknown_drift(domain, sha, why) if why else drift_since(pad, domain, sha)
    except git.ProbeFailed as error:
        return unknown_drift(domain, sha, str(error))


def obstacle(pad: Pad, domain: Domain, sha: str) -> str:
    """Why drift cannot be told, if it cannot."""
    if domain.broken:
        return f"The folder cannot be read: {domain.broken}."
    if domain.unmigrated:
        return "It is not migrated, so it has no covers."
    if not domain.covers:
        return f"It covers nothing. Add paths to `covers` in {domain.index_name}."
    if not sha:
        mend = f"`fleet adepts handoff {domain.slug} --verified`"
        unchecked = f"handoff.md has no verified-at. Check the documents, then run {mend}."
        return pad.flaw_of(domain.folder, domain.handoff_name) or unchecked
    if not git.known_commits(pad.checkout, [sha]):
        return f"The repository has no commit {sha}."
    return ""


def head(pad: Pad) -> str:
    """The commit that is checked out. Empty if there is none."""
    return git.answer(pad.checkout, "rev-parse", "--short", "--verify", "HEAD")


def unknown_drift(domain: Domain, sha: str, why: str) -> Drift:
    return Drift(
        slug=domain.slug,
        verified_at=sha or None,
        state="unknown",
        why=why,
        commits=[],
        commit_count=0,
        uncommitted=[],
        files=[],
    )


def drift_since(pad: Pad, domain: Domain, sha: str) -> Drift:
    specs = pathspecs.for_git([*domain.covers, *without_the_workpad(pad)])
    since = f"{sha}..HEAD"
    commits = git.log(pad.checkout, since, "--", *specs, limit=MOST_LISTED)
    commit_count = len(commits)
    if commit_count == MOST_LISTED:
        commit_count = int(git.git(pad.checkout, "rev-list", "--count", since, "--", *specs))
    committed = git.paths(pad.checkout, "diff-tree", "-r", "--name-only", sha, "HEAD", "--", *specs)
    _, _, uncommitted = git.status(pad.checkout, *specs)
    files = sorted({*committed, *uncommitted})
    has_drifted = bool(files or commits)
    if not has_drifted and not git.paths(pad.checkout, "ls-files", "--", *specs):
        return unknown_drift(domain, sha, "Its covers match no file.")
    return Drift(
        slug=domain.slug,
        verified_at=sha,
        state="drifted" if has_drifted else "current",
        why="",
        commits=commits,
        commit_count=commit_count,
        uncommitted=uncommitted,
        files=files,
    )


def without_the_workpad(pad: Pad) -> list[str]:
    """Or a domain that covers it would drift by writing its own handoff."""
    if not pad.root.is_relative_to(pad.checkout):
        return []
    folder = pad.root if pad.root != pad.checkout else pad.root / "adepts"
    return [f"{pathspecs.EXCLUDE}{folder.relative_to(pad.checkout)}/"]


def drift_text(found: Drift, most: int | None = None) -> str:
    """With `most`, only so many commits and so many files."""
    title = f"{found['slug']}: {found['state']}"
    if found["state"] == "unknown":
        return f"{title}. {found['why']}"

    lines = [f"{title} since {found['verified_at']}"]
    commits = found["commits"][:most]
    lines += [f"  commit {commit}" for commit in commits]
    if found["commit_count"] > len(commits):
        lines.append(f"  (the newest {len(commits)} of {found['commit_count']} commits)")

    files = found["files"][:most]
    uncommitted = set(found["uncommitted"])
    for name in files:
        remark = " (uncommitted)" if name in uncommitted else ""
        lines.append(f"  verify again: {name}{remark}")
    if len(found["files"]) > len(files):
        mend = f"`fleet adepts drift {found['slug']}` lists all"
        lines.append(f"  ({len(files)} of {len(found['files'])} files; {mend})")
    return "\n".join(lines)


def covers(pattern: str, path: str) -> bool:
    """As git reads a pathspec: a folder covers all below it, and `*` crosses folders."""
    folder = pattern.rstrip("/")
    if folder in (".", path) or path.startswith(f"{folder}/"):
        return True
    return any(fnmatchcase(path, spelling) for spelling in pathspecs.spellings(pattern))


def less_exclusions(domain: Domain, paths: list[str]) -> list[str]:
    for pattern in pathspecs.excluded(domain.covers):
        paths = [path for path in paths if not covers(pattern, path)]
    return paths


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

    def unmatched(self, patterns: list[str]) -> list[str]:
        """Those that cover no file. Outside a repository, nobody can tell."""
        if self.files is None:
            return []
        return [pattern for pattern in pathspecs.included(patterns) if not self.matched(pattern)]

    def breadth(self, domain: Domain, pattern: str) -> tuple[int, int, int]:
        """Fewer files make a pattern stricter. Among equals, the more spelled out one is."""
        files = less_exclusions(domain, self.matched(pattern))
        return len(files), -len(literal_start(pattern)), -len(pattern)

    def who(self, path: str) -> Owners:
        """The domains that cover a path, strictest first."""
        path = posixpath.normpath(path)
        ranked = sorted(
            (self.breadth(domain, pattern), domain.slug)
            for domain in self.domains
            for pattern in pathspecs.included(domain.covers)
            if covers(pattern, path) and less_exclusions(domain, [path])
        )
        slugs = list(dict.fromkeys(slug for _, slug in ranked))
        return Owners(path=path, domain=slugs[0] if slugs else None, also=slugs[1:])

    def survey(self) -> Survey:
        overlaps = self.overlaps()
        gaps = self.gaps()
        return Survey(
            known=self.files is not None,
            overlaps=overlaps[:MOST_LISTED],
            overlap_count=len(overlaps),
            uncovered=gaps[:MOST_LISTED],
            uncovered_count=len(gaps),
        )

    @cached_property
    def slugs_by_file(self) -> dict[str, set[str]]:
        slugs = defaultdict(set)
        for domain in self.domains:
            for pattern in pathspecs.included(domain.covers):
                for path in less_exclusions(domain, self.matched(pattern)):
                    slugs[path].add(domain.slug)
        return dict(slugs)

    def overlaps(self) -> list[Overlap]:
        groups = Counter(tuple(sorted(slugs)) for slugs in self.slugs_by_file.values())
        shared: Counter[tuple[str, str]] = Counter()
        for slugs, files in groups.items():
            for pair in combinations(slugs[:MOST_PAIRED], 2):
                shared[pair] += files
        return [Overlap(domains=list(pair), files=files) for pair, files in shared.most_common()]

    def gaps(self) -> list[Gap]:
        """An uncovered file counts towards its outermost folder in which nothing is covered."""
        touched = {folder for path in self.slugs_by_file for folder in folders_of(path)}
        gaps: Counter[str] = Counter()
        for path in self.files or []:
            if path in self.slugs_by_file or self.is_in_the_workpad(path):
                continue
            untouched = (folder for folder in folders_of(path) if folder not in touched)
            gaps[next(untouched, path)] += 1
        return [Gap(path=path, files=files) for path, files in gaps.most_common()]

    def is_in_the_workpad(self, path: str) -> bool:
        return f"{self.pad.checkout}/{path}".startswith(f"{self.pad.root}/")
