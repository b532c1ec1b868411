"""Domains against the code: who knows a path, and what nobody covers."""

import posixpath
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

from adepts.workpad import pathspecs
from adepts.workpad.answers import Gap, Overlap, Owners, Survey
from adepts.workpad.domains import Domain
from adepts.workpad.files import Pad
from adepts.workpad.matching import Matcher, covers, folders_of, literal_start
from fleet.repo import git

MOST_LISTED = 200  # overlaps or gaps
MOST_PAIRED = 20  # of the domains that cover one file


def less_exclusions(domain: Domain, paths: list[str]) -> list[str]:
    for pattern in pathspecs.excluded(domain.covers):
        paths = [path for path in paths if not covers(pattern, path)]
    return paths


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

    def matching(self, pattern: str) -> Iterator[str]:
        files = self.files or []
        start = literal_start(pattern)
        for place in range(bisect_left(files, start), len(files)):
            if not files[place].startswith(start):
                break
            if covers(pattern, files[place]):
                yield files[place]

    def unmatched(self, patterns: list[str]) -> list[str]:
        """Those that cover no file. Outside a repository, nobody can tell."""
        if self.files is None:
            return []
        return [each for each in pathspecs.included(patterns) if not any(self.matching(each))]

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher({domain.slug: domain.covers for domain in self.domains})

    def breadth(self, domain: Domain, pattern: str) -> list[int]:
        """Fewer files make a pattern stricter. Among equals, the more spelled out one is."""
        files = len(less_exclusions(domain, list(self.matching(pattern))))
        return [files, -len(literal_start(pattern)), -len(pattern)]

    def who(self, path: str) -> Owners:
        """The domains that cover a path, strictest first."""
        path = posixpath.normpath(path)
        by_slug = {domain.slug: domain for domain in self.domains}
        matches = self.matcher.matches(path)
        ranked = sorted((self.breadth(by_slug[slug], pattern), slug) for slug, pattern in matches)
        slugs = list(dict.fromkeys(slug for _, slug in ranked))
        return Owners(path=path, domain=slugs[0] if slugs else None, also=slugs[1:])

    def survey(self) -> Survey:
        owners = defaultdict(set)  # their slugs, by file
        for domain in self.domains:
            for pattern in pathspecs.included(domain.covers):
                for path in less_exclusions(domain, list(self.matching(pattern))):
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
