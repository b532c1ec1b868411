"""The conventions of a workpad, checked. An error fails CI; a warning is a guide."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from adepts.workpad.coverage import Coverage
from adepts.workpad.domains import STATUSES, Domain, scan, stamp_of
from adepts.workpad.files import Pad
from adepts.workpad.index import line_count, read_index, unlisted
from fleet.errors import Problem

INDEX_LINES, HANDOFF_LINES, DOCUMENT_LINES = 60, 40, 200
MOST_MUST_READS = 4


class Lint(NamedTuple):
    domain: str
    level: str
    rule: str
    message: str


def lint(pad: Pad) -> list[Lint]:
    domains = scan(pad)
    slugs, coverage, found = {d.slug for d in domains}, Coverage(pad, domains), []
    for domain in domains:
        try:
            for level, rule, message in examine(pad, domain, slugs, coverage):
                found.append(Lint(domain.slug, level, rule, message))
        except (Problem, OSError) as error:
            found.append(Lint(domain.slug, "error", "broken", str(error)))
    return found


def examine(
    pad: Pad, domain: Domain, slugs: set[str], coverage: Coverage
) -> Iterator[tuple[str, str, str]]:
    if domain.broken:
        raise Problem("broken", f"The folder cannot be read: {domain.broken}.")
    if domain.unmigrated:
        yield (
            "warning",
            "unmigrated",
            f"It has no front matter. Run: fleet adepts migrate {domain.slug}",
        )
        return
    if domain.status not in STATUSES:
        yield "error", "status", f"status is {domain.status!r}. Use {', '.join(STATUSES)}."
    elif domain.status != "active" and not domain.related:
        yield "error", "status", f"It is {domain.status}, so `related` must say where it went."
    for slug in (slug for slug in domain.related if slug not in slugs):
        yield "error", "related", f"`related` names {slug}, which does not exist."
    for pattern in domain.covers if coverage.files is not None else ():
        if not coverage.matched(pattern):
            yield "error", "covers", f"`{pattern}` in `covers` matches no file."
    for name in domain.journal:
        folder, _, file = name.rpartition("/")
        if not (folder and stamp_of(file) and re.fullmatch(r".{13}-.+\.md", file)):
            yield "error", "journal-name", f"Rename {name} to journal/YYYY-MM-DD-HH-topic.md."
    index = read_index(pad, domain)
    if index.lines > INDEX_LINES:
        yield (
            "warning",
            "index-long",
            f"The index has {index.lines} lines. Keep it to {INDEX_LINES}.",
        )
    if (count := sum(entry.tier == "Must-read" for entry in index.reading)) > MOST_MUST_READS:
        yield (
            "warning",
            "must-reads",
            f"There are {count} must-reads. Keep them to {MOST_MUST_READS}.",
        )
    for name in unlisted(domain, index):
        yield "error", "unlisted", f"{name} is not in the reading list. Add it, or remove it."
    for entry in index.reading:
        if (
            entry.path != "journal/"
            and "://" not in entry.path
            and not exists(pad, domain, entry.path)
        ):
            yield (
                "error",
                "missing",
                f"The reading list names {entry.path}, which is not in the workpad.",
            )
    for name in (name for name in domain.documents if name.lower().endswith(".md")):
        limit = HANDOFF_LINES if name == domain.handoff_name else DOCUMENT_LINES
        if (lines := line_count(pad.read("adepts", domain.slug, name))) > limit:
            rule = "handoff-long" if limit == HANDOFF_LINES else "document-long"
            yield "warning", rule, f"{name} has {lines} lines. Keep it to {limit}."


def exists(pad: Pad, domain: Domain, name: str) -> bool:
    try:
        return pad.inside("adepts", domain.slug, name).exists()
    except Problem:
        return False
