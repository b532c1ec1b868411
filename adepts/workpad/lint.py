"""The conventions of a workpad, checked. An error fails CI; a warning is a guide."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from adepts.workpad import references
from adepts.workpad.coverage import Coverage
from adepts.workpad.domains import STATUSES, Domain, scan, stamp_of
from adepts.workpad.files import Pad
from adepts.workpad.index import Index, line_count, read_index, unlisted
from fleet.errors import Problem

INDEX_LINES = 60
HANDOFF_LINES = 40
DOCUMENT_LINES = 200
MOST_MUST_READS = 4


class Lint(NamedTuple):
    domain: str
    level: str
    rule: str
    message: str


class Breach(NamedTuple):
    level: str
    rule: str
    message: str


def error(rule: str, message: str) -> Breach:
    return Breach("error", rule, message)


def warning(rule: str, message: str) -> Breach:
    return Breach("warning", rule, message)


def lint(pad: Pad) -> list[Lint]:
    domains = scan(pad)
    slugs = {domain.slug for domain in domains}
    coverage = Coverage(pad, domains)
    return [each for domain in domains for each in findings(pad, domain, slugs, coverage)]


def lint_one(pad: Pad, domain: Domain) -> list[Lint]:
    slugs = {slug for slug in domain.related if pad.has_folder(f"adepts/{slug}")}
    return list(findings(pad, domain, slugs, Coverage(pad, [domain])))


def findings(pad: Pad, domain: Domain, slugs: set[str], coverage: Coverage) -> Iterator[Lint]:
    try:
        for breach in examine(pad, domain, slugs, coverage):
            yield Lint(domain.slug, *breach)
    except (Problem, OSError) as failure:
        yield Lint(domain.slug, *error("broken", str(failure)))


def examine(pad: Pad, domain: Domain, slugs: set[str], coverage: Coverage) -> Iterator[Breach]:
    if domain.broken:
        yield error("broken", f"The folder cannot be read: {domain.broken}.")
        return
    if domain.unmigrated:
        mend = f"fleet adepts migrate {domain.slug}"
        yield warning("unmigrated", f"It has no front matter. Run: {mend}")
        return
    yield from check_status(domain)
    yield from check_related(domain, slugs)
    yield from check_covers(domain, coverage)
    yield from check_journal_names(domain)
    index = read_index(pad, domain)
    yield from check_index_size(index)
    yield from check_reading_list(pad, domain, index)
    yield from check_documents(pad, domain)


def check_status(domain: Domain) -> Iterator[Breach]:
    if domain.status not in STATUSES:
        yield error("status", f"status is {domain.status!r}. Use {', '.join(STATUSES)}.")
    elif domain.has_moved and not domain.related:
        yield error("status", f"It is {domain.status}, so `related` must say where it went.")


def check_related(domain: Domain, slugs: set[str]) -> Iterator[Breach]:
    for slug in domain.related:
        if slug not in slugs:
            yield error("related", f"`related` names {slug}, which does not exist.")


def check_covers(domain: Domain, coverage: Coverage) -> Iterator[Breach]:
    for pattern in coverage.unmatched(domain.covers):
        yield error("covers", f"`{pattern}` in `covers` matches no file.")


def check_journal_names(domain: Domain) -> Iterator[Breach]:
    for name in domain.journal:
        folder, _, file = name.rpartition("/")
        stamp = stamp_of(file)
        has_topic = re.fullmatch(r"-.+\.md", file.removeprefix(stamp))
        if not (folder and stamp and has_topic):
            yield error("journal-name", f"Rename {name} to journal/YYYY-MM-DD-HH-topic.md.")


def check_index_size(index: Index) -> Iterator[Breach]:
    if index.lines > INDEX_LINES:
        yield warning("index-long", f"The index has {index.lines} lines. Keep it to {INDEX_LINES}.")
    count = len(index.must_reads)
    if count > MOST_MUST_READS:
        message = f"There are {count} must-reads. Keep them to {MOST_MUST_READS}."
        yield warning("must-reads", message)


def check_reading_list(pad: Pad, domain: Domain, index: Index) -> Iterator[Breach]:
    for name in unlisted(domain, index):
        yield error("unlisted", f"{name} is not in the reading list. Add it, or remove it.")
    for entry in index.reading:
        names_a_file = entry.path != "journal/" and not references.is_outside(entry.path)
        if names_a_file and not exists(pad, domain, entry.path):
            message = f"The reading list names {entry.path}, which does not exist."
            yield error("missing", message)


def check_documents(pad: Pad, domain: Domain) -> Iterator[Breach]:
    for name in domain.documents:
        if not name.lower().endswith(".md"):
            continue
        flaw = pad.flaw_of(domain.folder, name)
        if flaw:
            yield error("unreadable", flaw)
        lines = line_count(pad.read_or_nothing(domain.folder, name))
        if name == domain.handoff_name and lines > HANDOFF_LINES:
            yield warning("handoff-long", f"{name} has {lines} lines. Keep it to {HANDOFF_LINES}.")
        elif lines > DOCUMENT_LINES:
            message = f"{name} has {lines} lines. Keep it to {DOCUMENT_LINES}."
            yield warning("document-long", message)


def exists(pad: Pad, domain: Domain, name: str) -> bool:
    """A reading list may also name a file of the repository, such as its README."""
    if references.path_of(pad, domain.folder, name):
        return True
    return references.is_in_the_repository(pad, domain.folder, name)
