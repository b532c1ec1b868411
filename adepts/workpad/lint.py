"""The conventions of a workpad, checked. An error fails CI; a warning is a guide."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from adepts.workpad import references
from adepts.workpad.coverage import Coverage
from adepts.workpad.domains import STATUSES, Domain, scan, stamp_of
from adepts.workpad.files import Pad
from adepts.workpad.index import line_count, read_index, unlisted
from fleet.errors import Problem

INDEX_LINES = 60
HANDOFF_LINES = 40
DOCUMENT_LINES = 200
MOST_MUST_READS = 4
# Any other rule's breach is an error.
WARNINGS = ("unmigrated", "index-long", "must-reads", "handoff-long", "document-long")

Breach = tuple[str, str]  # a rule, and a message


class Lint(NamedTuple):
    domain: str
    level: str
    rule: str
    message: str


def lint(pad: Pad) -> list[Lint]:
    domains = scan(pad)
    slugs = {domain.slug for domain in domains}
    coverage = Coverage(pad, domains)
    return [each for domain in domains for each in findings(pad, domain, slugs, coverage)]


def lint_one(pad: Pad, domain: Domain) -> list[Lint]:
    slugs = {slug for slug in domain.related if pad.has_folder(f"adepts/{slug}")}
    return list(findings(pad, domain, slugs, Coverage(pad, [domain])))


def findings(pad: Pad, domain: Domain, slugs: set[str], coverage: Coverage) -> Iterator[Lint]:
    breaches: list[Breach] = []
    if domain.broken:
        breaches.append(("broken", f"The folder cannot be read: {domain.broken}."))
    elif domain.unmigrated:
        mend = f"fleet adepts migrate {domain.slug}"
        breaches.append(("unmigrated", f"It has no front matter. Run: {mend}"))
    else:
        try:
            breaches.extend(check_domain(domain, slugs, coverage))
            breaches.extend(check_documents(pad, domain))
        except (Problem, OSError) as failure:
            breaches.append(("broken", str(failure)))
    for rule, message in breaches:
        yield Lint(domain.slug, "warning" if rule in WARNINGS else "error", rule, message)


def check_domain(domain: Domain, slugs: set[str], coverage: Coverage) -> Iterator[Breach]:
    if domain.status not in STATUSES:
        yield "status", f"status is {domain.status!r}. Use {', '.join(STATUSES)}."
    elif domain.has_moved and not domain.related:
        yield "status", f"It is {domain.status}, so `related` must say where it went."
    for slug in domain.related:
        if slug not in slugs:
            yield "related", f"`related` names {slug}, which does not exist."
    for pattern in coverage.unmatched(domain.covers):
        yield "covers", f"`{pattern}` in `covers` matches no file."
    for name in domain.journal:
        folder, _, file = name.rpartition("/")
        stamp = stamp_of(file)
        has_topic = re.fullmatch(r"-.+\.md", file.removeprefix(stamp))
        if not (folder and stamp and has_topic):
            yield "journal-name", f"Rename {name} to journal/YYYY-MM-DD-HH-topic.md."


def check_documents(pad: Pad, domain: Domain) -> Iterator[Breach]:
    index = read_index(pad, domain)
    if index.lines > INDEX_LINES:
        yield "index-long", f"The index has {index.lines} lines. Keep it to {INDEX_LINES}."
    count = len(index.must_reads)
    if count > MOST_MUST_READS:
        yield "must-reads", f"There are {count} must-reads. Keep them to {MOST_MUST_READS}."
    for name in unlisted(domain, index):
        yield "unlisted", f"{name} is not in the reading list. Add it, or remove it."
    for name in (entry.path for entry in index.reading):
        if name == "journal/" or references.is_outside(name):
            continue
        # A reading list may also name a file of the repository, such as its README.
        is_in_the_workpad = references.path_of(pad, domain.folder, name)
        if not is_in_the_workpad and not references.is_in_the_repository(pad, domain.folder, name):
            yield "missing", f"The reading list names {name}, which does not exist."
    for name in domain.documents:
        if not name.lower().endswith(".md"):
            continue
        flaw = pad.flaw_of(domain.folder, name)
        if flaw:
            yield "unreadable", flaw
        lines = line_count(pad.read_or_nothing(domain.folder, name))
        if name == domain.handoff_name and lines > HANDOFF_LINES:
            yield "handoff-long", f"{name} has {lines} lines. Keep it to {HANDOFF_LINES}."
        elif lines > DOCUMENT_LINES:
            yield "document-long", f"{name} has {lines} lines. Keep it to {DOCUMENT_LINES}."
