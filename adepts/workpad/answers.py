"""The shapes of the answers that several modules pass on. They are JSON as they stand."""

from typing import Literal, TypedDict


class Drift(TypedDict):
    slug: str
    verified_at: str | None
    state: Literal["current", "drifted", "unknown"]
    why: str  # it is unknown
    commits: list[str]  # the newest
    commit_count: int
    uncommitted: list[str]
    files: list[str]


class DriftInShort(TypedDict):
    state: Literal["current", "drifted", "unknown"]
    verified_at: str | None
    extent: str  # as in "2 commits, 3 files"


class Owners(TypedDict):
    path: str
    domain: str | None
    also: list[str]


class Overlap(TypedDict):
    domains: list[str]
    files: int


class Gap(TypedDict):
    path: str
    files: int


class Survey(TypedDict):
    known: bool
    overlaps: list[Overlap]
    overlap_count: int  # the lists hold only the largest
    uncovered: list[Gap]
    uncovered_count: int


class Mention(TypedDict):
    path: str
    line: str


class VersionedText(TypedDict):
    text: str
    version: str


class ReplacedHandoff(VersionedText):
    changed: bool
    verified_at: str | None


class Written(TypedDict):
    written: list[str]


class Founded(Written):
    covers: list[str]
    warnings: list[str]


class Refreshed(Written):
    branch: str  # on which the work is in flight. Empty if it is solid.
    verified_at: str | None


class WrittenAndKept(Written):
    kept: list[str]
    edited: list[str]  # of those kept, the ones that say they are generated


class MendedLine(TypedDict):
    path: str
    old: str
    new: str


class Migration(TypedDict):
    applied: bool
    moves: dict[str, str]  # each journal entry's new name, by its old one
    files: dict[str, str]  # each file's new text, by its name
    links: list[MendedLine]  # in the workpad's other files
    version: str  # of this plan
