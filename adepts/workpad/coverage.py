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
    found = Drift(
        slug=domain.slug,
        verified_at=sha or None,
        state="unknown",
        why="",
        commits=[],
        commit_count=0,
        uncommitted=[],
        files=[],
    )
    patterns = list(domain.covers)
    if pad.root.is_relative_to(pad.checkout):  # or a domain would drift by writing its own handoff
        folder = pad.root if pad.root != pad.checkout else pad.root / "adepts"
        patterns.append(f"{pathspecs.EXCLUDE}{folder.relative_to(pad.checkout)}/")
    specs = pathspecs.for_git(patterns)
    since = f"{sha}..HEAD"
    try:
        why = obstacle(pad, domain, sha)
        if why:
            return found | {"why": why}
        commits = git.log(pad.checkout, since, "--", *specs, limit=MOST_LISTED)
        count = len(commits)
        if count == MOST_LISTED:
            count = int(git.git(pad.checkout, "rev-list", "--count", since, "--", *specs))
        changed = git.paths(
            pad.checkout, "diff-tree", "-r", "--name-only", sha, "HEAD", "--", *specs
        )
        uncommitted = git.status(pad.checkout, *specs).dirty
        files = sorted({*changed, *uncommitted})
        if not (files or commits or git.paths(pad.checkout, "ls-files", "--", *specs)):
            return found | {"why": "Its covers match no file."}
    except git.ProbeFailed as error:
        return found | {"why": str(error)}
    found["state"] = "drifted" if files or commits else "current"
    return found | {
        "commits": commits,
        "commit_count": count,
        "uncommitted": uncommitted,
        "files": files,
    }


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

    def who(self, path: str) -> Owners:
        """The domains that cover a path, strictest first."""
        path = posixpath.normpath(path)
        ranked = []
        for domain in self.domains:
            for pattern in pathspecs.included(domain.covers):
                if covers(pattern, path) and less_exclusions(domain, [path]):
                    # Fewer files make a pattern stricter. Among equals, the more spelled out one is.
                    files = len(less_exclusions(domain, self.matched(pattern)))
                    ranked.append((files, -len(literal_start(pattern)), -len(pattern), domain.slug))
        slugs = list(dict.fromkeys(slug for *_, slug in sorted(ranked)))
        return Owners(path=path, domain=slugs[0] if slugs else None, also=slugs[1:])

    def survey(self) -> Survey:
        owners = defaultdict(set)  # their slugs, by file
        for domain in self.domains:
            for pattern in pathspecs.included(domain.covers):
                for path in less_exclusions(domain, self.matched(pattern)):
                    owners[path].add(domain.slug)

        shared: Counter[tuple[str, str]] = Counter()
        for slugs, files in Counter(tuple(sorted(each)) for each in owners.values()).items():
            for pair in combinations(slugs[:MOST_PAIRED], 2):
                shared[pair] += files

        # An uncovered file counts towards its outermost folder in which nothing is covered.
        touched = {folder for path in owners for folder in folders_of(path)}
        gaps: Counter[str] = Counter()
        for path in self.files or []:
            is_in_the_workpad = f"{self.pad.checkout}/{path}".startswith(f"{self.pad.root}/")
            if path not in owners and not is_in_the_workpad:
                untouched = (folder for folder in folders_of(path) if folder not in touched)
                gaps[next(untouched, path)] += 1

        largest = shared.most_common(MOST_LISTED)
        return Survey(
            known=self.files is not None,
            overlaps=[Overlap(domains=list(pair), files=files) for pair, files in largest],
            overlap_count=len(shared),
            uncovered=[
                Gap(path=path, files=files) for path, files in gaps.most_common(MOST_LISTED)
            ],
            uncovered_count=len(gaps),
        )
