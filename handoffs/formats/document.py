"""A handoff document, read into its parts."""

import re
import textwrap
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from fleet.markup import frontmatter
from fleet.markup.lines import (
    HEADING,
    Line,
    Scan,
    decode,
    list_items,
    plain,
    refuse_deep_nesting,
    scan,
)
from handoffs.formats import structures
from handoffs.formats.outline import BOLD_LEVEL, LIST_LEVEL, outline
from handoffs.formats.structures import Structure

NONCE = re.compile(r"<!--\s*snapshot-nonce\s*:\s*([\w-]{1,100}?)\s*-->", re.IGNORECASE)
NOT_APPLICABLE = re.compile(
    r"\(?(?:n/a\b|not applicable\b|none(?=$|[.:)]| [—–-]))\)?", re.IGNORECASE
)
STEP = re.compile(r"(?:#+ |\*\*)(?:step )?\d+[.):]|step \d+[.):]", re.IGNORECASE)
TAG = re.compile(r"[*`]*[\[［]\s*(auto|confirm|hard(?:\s*候補)?)\s*[\]］][*`]*\s*", re.IGNORECASE)


class Part(NamedTuple):
    """One section. `extra` holds what follows under a heading that is not in the form."""

    number: int
    line: int
    lines: list[Line]
    extra: list[Line]

    @property
    def text(self) -> str:
        """Everything up to the next section, as written."""
        return joined(self.lines + self.extra)

    @property
    def prose(self) -> str:
        return "\n".join(line.raw if line.fenced else line.prose for line in self.lines)

    @property
    def not_applicable(self) -> bool:
        filled = [line for line in self.prose.split("\n") if line.strip()]
        return 0 < len(filled) <= 3 and bool(NOT_APPLICABLE.match(plain(filled[0])))


def joined(lines: list[Line]) -> str:
    return "\n".join(line.raw for line in lines).strip("\n")


@dataclass
class Document:
    text: str
    structure: Structure
    frontmatter: dict[str, frontmatter.Value]
    preface: list[Line]
    parts: dict[int, Part]  # in the order written
    scanned: Scan

    @property
    def format(self) -> str:
        return self.structure.name

    def field(self, name: str) -> str:
        fields = {key.lower(): value for key, value in self.frontmatter.items()}
        return str(fields.get(name, ""))

    @property
    def nonces(self) -> list[str]:
        return NONCE.findall(self.text)

    @cached_property
    def big_picture(self) -> str | None:
        if not self.structure.big_picture:
            return None
        part = self.parts.get(self.structure.big_picture)
        return summary(part.prose if part else "") or self.prefaced_big_picture()

    def prefaced_big_picture(self) -> str:
        """Thrum writes the summary above §1 too, under the standard form's heading."""
        prose = "\n".join(line.prose for line in self.preface)
        heading = re.search(r"(?im)^#+ .{0,8}big picture.*$", prose)
        return summary(re.split(r"(?m)^(?:#|---)", prose[heading.end() :])[0]) if heading else ""

    @cached_property
    def resume_steps(self) -> int | None:
        if not self.structure.resume_plan:
            return None
        if not (part := self.parts.get(self.structure.resume_plan)):
            return 0
        listed = sum(marker[0].isdigit() and bool(text) for marker, text in list_items(part.lines))
        return listed or sum(bool(STEP.match(line.prose)) for line in part.lines)

    @property
    def questions(self) -> list[str]:
        part = self.parts.get(self.structure.questions)
        if not part or part.not_applicable:
            return []
        items = [text for _, text in list_items(part.lines)]
        return [text for text in items or [part.prose.strip()] if plain(text)]

    @property
    def directives(self) -> list[tuple[str | None, str]]:
        part = self.parts.get(2) if self.structure == structures.WORKING_MEMORY else None
        return tagged_items(part.lines) if part else []

    @cached_property
    def statements(self) -> dict[str, str]:
        """Lines such as `- **Branch:** main`, and table rows, by their label in lower case."""
        found: dict[str, str] = {}
        for line in self.scanned.lines:
            text = line.prose[:300].replace("`", "").replace("**", "")
            label, colon, value = text.strip("| ").partition("|" if text[:1] == "|" else ":")
            if colon:
                found.setdefault(" ".join(label.lower().split()).lstrip("-*+ "), value.strip())
        return found

    def stated(self, *labels: str) -> str:
        return next(filter(None, (self.statements.get(label.lower()) for label in labels)), "")

    def mentions(self, name: str) -> bool:
        return bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", self.text))

    @property
    def position(self) -> tuple[str, str]:
        """The branch and the tip that the document claims, each empty if it claims none."""
        said = self.stated("branch / tip", "branch/tip", "branch", "current branch")
        branch = re.match(r"([^\s,;@]*)(?: *@ *([0-9a-fA-F]{4,40})\b)?", said)
        tip = re.match(r"[0-9a-fA-F]{7,40}\b", self.stated("tip", "head"))
        assert branch
        return branch[1].rstrip("."), (branch[2] or (tip[0] if tip else "")).lower()


def tagged_items(lines: list[Line]) -> list[tuple[str | None, str]]:
    found: list[tuple[str | None, str]] = []
    for _, text in list_items(lines):
        if tag := TAG.match(text):
            found.append(("".join(tag[1].lower().split()), text[tag.end() :]))
        elif text:
            found.append((None, text))
    return found


def summary(prose: str) -> str:
    stamp = r"(?im)^[ *_]*authored.against\b.*(?:\n[ \t]*)*(?:>.*\n?)*"
    return plain(re.sub(stamp, "", prose))


def parse(content: bytes) -> Document:
    text = decode(content)
    block, body, first = frontmatter.split(text)
    scanned = scan(body, first)
    lines = scanned.lines
    refuse_deep_nesting(lines)
    structure, found, candidates = outline(lines)
    starts = [*sorted(title.position for title in found.values()), len(lines)]
    parts = {}
    for number, title in sorted(found.items(), key=lambda pair: pair[1].position):
        stop = starts[bisect_right(starts, title.position)]
        others = (
            other.position
            for other in candidates
            if title.position < other.position < stop
            and other.level <= title.level
            and (other.level < BOLD_LEVEL or (other.number or 0) > len(structure.sections))
        )
        end, head = next(others, stop), lines[title.position]
        own = lines[title.position + 1 : end]
        if title.level == LIST_LEVEL:
            dedented = textwrap.dedent("\n".join(line.raw for line in own))
            own = scan(dedented, head.number + 1).lines
        elif title.level < BOLD_LEVEL and own and not re.match(r" *#", head.prose):
            own = own[1:]  # the underline of the heading
        if title.inline:
            own = [Line(head.number, title.inline, title.inline, False), *own]
        parts[number] = Part(number, head.number, own, lines[end:stop])
    return Document(text, structure, frontmatter.read(block), lines[: starts[0]], parts, scanned)


def headline(document: Document) -> str:
    """What stands for the document in a log: its big picture, else its title or first words."""
    if document.big_picture or document.field("title"):
        return document.big_picture or document.field("title")
    prose = (line.prose for line in document.scanned.lines if not HEADING.match(line.prose))
    return plain("\n".join(prose).strip()[:2000])[:240]
