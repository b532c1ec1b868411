"""The body of a domain's index: scope, the tiered reading list and open questions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from adepts.workpad.domains import Domain, fields_of
from adepts.workpad.files import Pad
from adepts.workpad.reading import (
    MUST_READ,
    ListedFile,
    ReadingList,
    holds_questions,
    label_of,
    tier_under,
)
from fleet.text import tree
from fleet.text.tree import Kind

NO_QUESTION = re.compile(r"\W*(none|n/a|no open questions)( yet| so far)?\W*", re.IGNORECASE)


@dataclass
class Index:
    scope: str = ""
    reading: list[ListedFile] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    named: list[str] = field(default_factory=list)
    lines: int = 0
    body: str = ""  # all of it but the front matter

    @property
    def must_reads(self) -> list[ListedFile]:
        return [entry for entry in self.reading if entry.tier == MUST_READ]


def is_known(title: str) -> bool:
    return bool(tier_under(title)) or holds_questions(title)


def sections(body: str) -> list[tuple[str, str]]:
    """Each section's title and text, its heading included. The first has no title."""
    # The outermost headings below the title open sections. So does any title that we know.
    blocks = tree.blocks(body)
    headings = [block for block in blocks if block.kind is Kind.HEADING]
    if headings and headings[0].level == 1 and not is_known(headings[0].text):
        del headings[0]
    outermost = min((heading.level for heading in headings), default=0)
    starts = [(0, "")]
    for block in blocks:
        if block.kind is Kind.PARAGRAPH and is_known(label_of(block.content)):
            starts.append((block.start, label_of(block.content)))
    for heading in headings:
        if heading.level <= max(outermost, 2) or is_known(heading.text):
            starts.append((heading.start, heading.text.strip(": ")))
    lines = body.split("\n")
    bounds = pairwise([*sorted(starts), (len(lines), "")])
    return [(title, "\n".join(lines[start:end])) for (start, title), (end, _) in bounds]


def without_title(markdown: str) -> str:
    """For a page that has a heading of its own."""
    first = next(iter(tree.blocks(markdown)), None)
    if not first or first.level != 1 or is_known(first.text):
        return markdown
    return "\n".join(markdown.split("\n")[first.end :])


def line_count(text: str) -> int:
    return len(text.rstrip("\n").split("\n"))


def read_index(pad: Pad, domain: Domain) -> Index:
    text = "" if domain.broken else pad.read(domain.folder, domain.index_name)
    _, body = fields_of(text)
    reading = ReadingList(pad, domain.folder, body)
    index = Index(reading=reading.entries, named=reading.named, lines=line_count(text), body=body)
    scope = []
    for title, section in sections(body):
        if holds_questions(title):
            index.questions += questions_in(section)
        elif not is_known(title):
            scope.append(section)
    index.scope = without_title("\n".join(scope)).strip()
    return index


def questions_in(section: str) -> Iterator[str]:
    """Every bullet is one. A paragraph is one if it asks something."""
    for block in tree.blocks(section):
        if block.kind is Kind.LIST:
            items = (item for item in block.children if item.text)
            yield from (item.source for item in items if not NO_QUESTION.fullmatch(item.text))
        elif block.kind is Kind.TABLE:
            yield from (row.text for row in block.children[1:])
        elif re.search(r"[?？]", block.text):
            yield block.source


def unlisted(domain: Domain, index: Index) -> list[str]:
    if domain.unmigrated or domain.broken:
        return []
    return [name for name in domain.documents if name not in index.named]
