"""The domains of one agent's worktree, as last read. It answers from memory alone."""

import posixpath
from typing import Any, TypedDict

from adepts.models import Use
from adepts.workpad.answers import DriftInShort
from adepts.workpad.matching import Matcher


class KnownDomain(TypedDict):
    summary: str
    covers: list[str]
    breadths: dict[str, list[int]]  # of each pattern. The least is the strictest.
    drift: DriftInShort


class Atlas:
    def __init__(self, use: Use) -> None:
        self.use = use
        self.domains: dict[str, KnownDomain] = use.domains
        self.matcher = Matcher({slug: each["covers"] for slug, each in self.domains.items()})
        self.tops = [f"{top}/" for top in use.tops]
        self.notes = f"{use.path}/adepts/"

    @classmethod
    def of(cls, agent_id: int) -> "Atlas | None":
        use = Use.objects.filter(agent=agent_id).exclude(path="").first()
        return cls(use) if use else None

    def from_the_top(self, path: str) -> str:
        """Empty for a path outside the worktree."""
        if not path.startswith("/"):
            return "" if path.startswith("..") else posixpath.normpath(path)
        return next((path.removeprefix(top) for top in self.tops if path.startswith(top)), "")

    def is_a_note(self, path: str) -> bool:
        inside = self.from_the_top(path)
        return path.startswith(self.notes) or f"{self.use.checkout}/{inside}".startswith(self.notes)

    def domain_of(self, path: str) -> str:
        """The strictest. Our own files and the notes themselves have none."""
        inside = self.from_the_top(path)
        if not inside or inside.startswith(".fleet/") or self.is_a_note(path):
            return ""
        ranked: list[tuple[Any, str]] = [
            (self.domains[slug]["breadths"].get(pattern, []), slug)
            for slug, pattern in self.matcher.matches(inside)
        ]
        return min(ranked)[1] if ranked else ""
