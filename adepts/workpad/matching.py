"""Which domains cover a path, told from the patterns alone."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from adepts.workpad import pathspecs

WILDCARD = re.compile(r"[*?\[]")


def covers(pattern: str, path: str) -> bool:
    """As git reads a pathspec: a folder covers all below it, and `*` crosses folders."""
    folder = pattern.rstrip("/")
    if folder in (".", path) or path.startswith(f"{folder}/"):
        return True
    if not WILDCARD.search(pattern):
        return False
    return any(fnmatchcase(path, spelling) for spelling in pathspecs.spellings(pattern))


def literal_start(pattern: str) -> str:
    """What every path that the pattern covers begins with."""
    if pattern == ".":
        return ""
    return WILDCARD.split(pattern)[0].rstrip("/")


def folders_of(path: str) -> list[str]:
    """Outermost first, each with its final slash."""
    return [path[: slash.end()] for slash in re.finditer("/", path)]


class Matcher:
    """Patterns are filed by their folders, so a path costs the same among 2 domains or 2,000."""

    def __init__(self, covers_by_slug: Mapping[str, list[str]]) -> None:
        self.left_out = {slug: pathspecs.excluded(each) for slug, each in covers_by_slug.items()}
        self.filed: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for slug, patterns in covers_by_slug.items():
            for pattern in pathspecs.included(patterns):
                start, *wild = WILDCARD.split(pattern)
                place = start.rpartition("/")[0] if wild else literal_start(pattern)
                self.filed[place].append((slug, pattern))

    def matches(self, path: str) -> Iterator[tuple[str, str]]:
        """Each domain's slug with its pattern."""
        place = path
        while True:
            for slug, pattern in self.filed.get(place, ()):
                is_left_out = any(covers(each, path) for each in self.left_out[slug])
                if covers(pattern, path) and not is_left_out:
                    yield slug, pattern
            if not place:
                return
            place = place.rpartition("/")[0]
