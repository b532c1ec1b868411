"""The API's schemas for what the operations in `adepts.workpad.operations` answer.

A reading that an earlier version stored lacks the fields that have defaults.
"""

from datetime import datetime
from typing import Literal

from ninja import Field, Schema


class FromHost(Schema):
    read_at: datetime
    fresh: bool = Field(description="False if the host is away, and this is its last answer")


class DomainFacts(Schema):
    slug: str
    title: str
    summary: str
    status: str
    covers: list[str]
    related: list[str]
    unmigrated: bool
    broken: str = Field(description="Why the folder cannot be read, or empty")
    last_active: str = Field(description="YYYY-MM-DD-HH, or empty")
    last_active_at: str | None = Field(None, description="RFC 3339")
    sessions: int


class DriftInShortOut(Schema):
    state: Literal["current", "drifted", "unknown"]
    verified_at: str | None
    extent: str = Field(description="How many commits and files, in words")


class RosterEntry(DomainFacts):
    drift: DriftInShortOut | None = Field(None, description="Null for a domain that is not in use")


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
    overlaps: list[OverlapOut] = Field(description="The largest")
    overlap_count: int | None = None
    uncovered: list[GapOut] = Field(description="The largest")
    uncovered_count: int | None = None


class LintEntry(Schema):
    domain: str
    level: Literal["error", "warning"]
    rule: str
    message: str


class LintOut(FromHost):
    items: list[LintEntry]


class Linking(Schema):
    targets: dict[str, str] = Field({}, description="Where each file that the text names lies")


class DocumentOut(Linking, FromHost):
    path: str
    text: str
    flaw: str = Field("", description="Why the text is not exactly the file's, or empty")


class BriefOut(FromHost):
    text: str


class ReadingEntry(Schema):
    tier: str
    path: str
    condition: str


class DomainHandoffOut(Schema):
    text: str
    version: str = Field(description="Give it back when you replace the text")


class ReplacedHandoffOut(DomainHandoffOut):
    changed: bool
    verified_at: str | None


class DriftOut(Schema):
    slug: str
    verified_at: str | None
    state: Literal["current", "drifted", "unknown"]
    why: str = Field(description="Why the state is unknown, or empty")
    commits: list[str] = Field(description="The newest")
    commit_count: int | None = None
    uncommitted: list[str]
    files: list[str]


class MentionOut(Schema):
    path: str
    line: str


class DomainOut(DomainFacts, Linking, FromHost):
    documents: list[str]
    journal: list[str]
    index_name: str
    body: str = Field("", description="The index, less its front matter")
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
    handoff_flaw: str = ""
    lint: list[LintEntry] = []
    head: str = Field("", description="The latest commit of the checkout that the trunk has")
    briefs: list[str] = Field([], description="The kinds that are true of it now")


class WrittenOut(Schema):
    written: list[str]


class InitOut(WrittenOut):
    kept: list[str]
    edited: list[str] = Field(description="Of those kept, the ones that `force` would replace")


class FoundedOut(WrittenOut):
    covers: list[str] = Field(description="As they were understood")
    warnings: list[str]


class MendedLineOut(Schema):
    path: str
    old: str
    new: str


class MigrationOut(Schema):
    applied: bool
    moves: dict[str, str] = Field(description="Each journal entry's new name, by its old one")
    files: dict[str, str] = Field(description="Each file's new text, by its name")
    links: list[MendedLineOut] = Field(description="In the workpad's other files")
    version: str = Field(description="Give it back to apply exactly this")
