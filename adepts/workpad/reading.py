"""An index's reading list, whether it is written as bullets, tables or sentences."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from adepts.workpad import references
from adepts.workpad.files import INDEX, Pad
from adepts.workpad.references import Reference
from fleet.text import inline, tree
from fleet.text.inline import Span
from fleet.text.tree import Block, Kind

MUST_READ = "Must-read"
READ_IF = "Good-to-read-if"
TIERS = {
    MUST_READ: r"must(.?reads?\b|$)|required( reading|$)|read (this |these )?first|always read",
    READ_IF: r"good.to.read|read.(if|when)\b",
    "Optional": r"optional|further reading",
}
UNTIERED = re.compile(r"reading( list| order|$)|what to read", re.IGNORECASE)
ORNAMENT = re.compile(r"^[\W\d_]*(?:tier \d\W+)?", re.IGNORECASE)  # numbers and emoji
LONGEST_LABEL = 40
BEFORE_THE_CONDITION = re.compile(r"\s(?:[–→-]|--)\s|\s?—\s?|:\s")
DOCUMENT = re.compile(r"[\w./-]*\w\.(md|txt|rst)|journal/")
PLACEHOLDER = "YYYY"


@dataclass
class ListedFile:
    tier: str
    path: str  # from the domain's folder, if the workpad has it; else as it was written
    condition: str


def bare_title(title: str) -> str:
    return ORNAMENT.sub("", title).strip(": ")


def tier_of(title: str) -> str:
    for tier, spelling in TIERS.items():
        if re.match(spelling, bare_title(title), re.IGNORECASE):
            return tier
    return ""


def tier_under(heading: str) -> str:
    """A list that names no tiers asks nobody to read all of it."""
    if UNTIERED.match(bare_title(heading)):
        return READ_IF
    return tier_of(heading)


def label_of(markdown: str) -> str:
    """The words that head a paragraph as a heading would: before a colon, or bold and alone."""
    spans = inline.spans(markdown.partition("\n")[0])
    label, colon, _ = references.written(spans).partition(":")
    is_label = colon or all(span.strong for span in spans)
    return label if is_label and len(label) <= LONGEST_LABEL else ""


def passages(blocks: list[Block], tier: str = "") -> Iterator[tuple[str, list[Span]]]:
    """Each bullet, paragraph or row, after the tier that it stands under. Outside the list, none."""
    headings = {0: tier}  # the tier of each open heading, by its level
    for block in blocks:
        if block.kind is Kind.HEADING:
            headings = {level: above for level, above in headings.items() if level < block.level}
            tier = tier_under(block.text) or headings[max(headings)]
            headings[block.level] = tier
        elif block.kind is Kind.PARAGRAPH:
            lines = block.content.split("\n")
            labelled = [y for y, line in enumerate(lines) if y and tier_of(label_of(line))]
            for start, end in pairwise([0, *labelled, len(lines)]):
                label = label_of(lines[start])
                tier = "" if holds_questions(label) else tier_under(label) or tier
                yield tier, inline.spans("\n".join(lines[start:end]))
        elif block.kind is Kind.ROW:
            row_tier = tier
            spans: list[Span] = []
            for cell in block.children:
                if len(cell.text.split()) <= 4 and "." not in cell.text and tier_of(cell.text):
                    row_tier = tier_of(cell.text)
                elif cell.text:
                    spans += [Span(" — "), *cell.spans]
            yield row_tier, spans[1:]
        else:
            yield from passages(block.children, tier)


def holds_questions(title: str) -> bool:
    return bare_title(title).lower().startswith("open question")


class ReadingList:
    def __init__(self, pad: Pad, folder: str, markdown: str) -> None:
        self.pad = pad
        self.folder = folder
        self.recommended: list[ListedFile] = []
        self.asides: list[ListedFile] = []  # named only where another file is explained
        for tier, spans in passages(tree.blocks(references.with_inline_links(markdown))):
            if tier:
                self.add(tier, spans)

    @property
    def entries(self) -> list[ListedFile]:
        """Each file once. An aside counts if it is this domain's, and has no entry of its own."""
        by_path: dict[str, ListedFile] = {}
        for entry in self.recommended:
            by_path.setdefault(entry.path, entry)
        for entry in self.asides:
            is_beside_the_index = "/" not in entry.path and entry.path.lower() != INDEX.lower()
            if is_beside_the_index and self.pad.has_file(f"{self.folder}/{entry.path}"):
                by_path.setdefault(entry.path, entry)
        tiers = list(TIERS)
        return sorted(by_path.values(), key=lambda entry: tiers.index(entry.tier))

    @property
    def named(self) -> list[str]:
        return list(dict.fromkeys(entry.path for entry in [*self.recommended, *self.asides]))

    def add(self, tier: str, spans: list[Span]) -> None:
        files = [each for each in references.references(spans) if self.is_a_file(each)]
        if not files:
            return
        # When to read it: what follows the name and its dash, or else all that the author said
        condition = references.written(spans)
        dash = BEFORE_THE_CONDITION.search(condition, files[0].offset)
        if dash and files[0].offset == 0:
            condition = condition[dash.end() :]
        elif condition.strip("`. ").removeprefix("./") == files[0].name:
            condition = ""
        condition = " ".join(condition.split())
        for file in files:
            is_an_aside = dash and file.offset > dash.start()
            pile = self.asides if is_an_aside else self.recommended
            pile.append(ListedFile(tier, self.path_from_the_domain(file.name), condition))

    def is_a_file(self, reference: Reference) -> bool:
        """Backticks also hold functions, commands, and the code that a condition speaks of."""
        name = reference.name
        if not name or PLACEHOLDER in name:
            return False
        if reference.is_link or DOCUMENT.fullmatch(name):
            return True
        if references.path_of(self.pad, self.folder, name):
            return True
        leads = reference.offset == 0
        return leads and references.is_in_the_repository(self.pad, self.folder, name)

    def path_from_the_domain(self, name: str) -> str:
        path = references.path_of(self.pad, self.folder, name)
        if not path:
            return name
        relative = posixpath.relpath(f"/{path}", f"/{self.folder}")
        return f"{relative}/" if self.pad.has_folder(path) else relative
