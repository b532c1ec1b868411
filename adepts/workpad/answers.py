"""The shapes of the answers that several modules pass on. They are JSON as they stand."""

from typing import Literal, TypedDict


class Drift(TypedDict):
    slug: str
    verified_at: str | None
    state: Literal["current", "drifted", "unknown"]
    why: str  # it is unknown
    commits: list[str]
    uncommitted: list[str]
    files: list[str]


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
    uncovered: list[Gap]


class Mention(TypedDict):
    path: str
    line: str


class VersionedText(TypedDict):
    text: str
    version: str


class Written(TypedDict):
    written: list[str]


class WrittenAndKept(Written):
    kept: list[str]


class Migration(TypedDict):
    applied: bool
    moves: dict[str, str]  # each journal entry's new name, by its old one
    files: dict[str, str]  # each file's new text, by its name
