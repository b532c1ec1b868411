"""The API's schemas for what the operations in `adepts.workpad.operations` answer."""

from datetime import datetime
from typing import Literal

from ninja import Field, Schema


class FromHost(Schema):
    read_at: datetime
    fresh: bool = Field(description="False if the host is away, and this is its last answer")


class RosterEntry(Schema):
    slug: str
    title: str
    summary: str
    status: str
    covers: list[str]
    related: list[str]
    unmigrated: bool
    broken: str = Field(description="Why the folder cannot be read, or empty")
    last_active: str = Field(description="YYYY-MM-DD-HH, or empty")
    sessions: int


class RosterOut(FromHost):
    items: list[RosterEntry]
    text: str


class PathOwners(Schema):
    path: str
    domain: str | None = Field(description="The strictest domain that covers the path")
    also: list[str]


class WhoKnowsOut(FromHost):
    items: list[PathOwners]


class OverlapOut(Schema):
    domains: list[str]
    files: int


class GapOut(Schema):
    path: str
    files: int


class CoverageOut(FromHost):
    known: bool = Field(description="False outside a git repository")
    overlaps: list[OverlapOut]
    uncovered: list[GapOut]


class LintEntry(Schema):
    domain: str
    level: Literal["error", "warning"]
    rule: str
    message: str


class LintOut(FromHost):
    items: list[LintEntry]


class DocumentOut(FromHost):
    path: str
    text: str


class BriefOut(FromHost):
    text: str


class ReadingEntry(Schema):
    tier: str
    path: str
    condition: str


class DomainHandoffOut(Schema):
    text: str
    version: str = Field(description="Give it back when you replace the text")


class DriftOut(Schema):
    slug: str
    verified_at: str | None
    state: Literal["current", "drifted", "unknown"]
    why: str = Field(description="Why the state is unknown, or empty")
    commits: list[str]
    uncommitted: list[str]
    files: list[str]


class MentionOut(Schema):
    path: str
    line: str


class DomainOut(RosterEntry, FromHost):
    documents: list[str]
    journal: list[str]
    index_name: str
    scope: str
    reading: list[ReadingEntry]
    questions: list[str]
    named: list[str]
    lines: int
    verified_at: str | None
    unlisted_docs: list[str]
    index_overlong: bool
    handoff: DomainHandoffOut
    drift: DriftOut
    used_in: list[MentionOut]


class WrittenOut(Schema):
    written: list[str]


class InitOut(WrittenOut):
    kept: list[str]


class MigrationOut(Schema):
    applied: bool
    moves: dict[str, str] = Field(description="Each journal entry's new name, by its old one")
    files: dict[str, str] = Field(description="Each file's new text, by its name")
