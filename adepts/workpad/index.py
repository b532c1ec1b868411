"""The body of a domain's index: scope, the tiered reading list and open questions."""

import re
from dataclasses import dataclass, field

from adepts.workpad.domains import Domain, as_text, fields_of
from adepts.workpad.files import Pad
from fleet.markup.lines import HEADING, Line, list_items, scan

TIERS = {"Must-read": r"must.?read", "Good-to-read-if": r"good.to.read", "Optional": r"optional"}
QUESTIONS = "open questions"
NAMED = re.compile(r"\]\(([^()\s#]+)|`([^`\s]+)`|([\w./-]{1,200}\.md\b|journal/)")


@dataclass
class Entry:
    tier: str
    path: str
    condition: str


@dataclass
class Index:
    scope: str = ""
    reading: list[Entry] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    named: list[str] = field(default_factory=list)
    lines: int = 0

    @property
    def must_reads(self) -> list[Entry]:
        return [entry for entry in self.reading if entry.tier == "Must-read"]


def tier_of(title: str) -> str:
    for tier, spelling in TIERS.items():
        if re.match(spelling, title, re.IGNORECASE):
            return tier
    return ""


def holds_questions(title: str) -> bool:
    return title.lower().startswith(QUESTIONS)


def section_title(line: Line) -> str | None:
    """A heading of level 2 opens a section. So does a deeper one with a title that we know."""
    heading = HEADING.match(line.prose)
    if not heading:
        return None
    level = len(heading[1])
    title = heading[2].strip("*#: ")
    is_known = tier_of(title) or holds_questions(title)
    if level == 2 or (level > 2 and is_known):
        return title
    return None


def sections(body: str) -> list[tuple[str, list[Line]]]:
    """Each section's title and lines, its heading included. The first has no title."""
    lines: list[Line] = []
    found = [("", lines)]
    for line in scan(body).lines:
        title = section_title(line)
        if title is not None:
            lines = []
            found.append((title, lines))
        lines.append(line)
    return found


def names_in(text: str) -> list[str]:
    return ["".join(groups).removeprefix("./") for groups in NAMED.findall(text)]


def line_count(text: str) -> int:
    return len(text.rstrip("\n").split("\n"))


def read_index(pad: Pad, domain: Domain) -> Index:
    text = "" if domain.broken else pad.read("adepts", domain.slug, domain.index_name)
    _, body = fields_of(text)
    index = Index(lines=line_count(text))
    scope = []
    for title, lines in sections(body):
        tier = tier_of(title)
        items = [item for _, item in list_items(lines)]
        if tier:
            add_reading(index, tier, items)
        elif holds_questions(title):
            index.questions += items
        else:
            scope += [line.raw for line in lines if not line.prose.startswith("# ")]
    index.scope = "\n".join(scope).strip()
    return index


def add_reading(index: Index, tier: str, items: list[str]) -> None:
    for item in items:
        names = names_in(item)
        if names:
            index.reading.append(Entry(tier, names[0], condition_of(item)))
            index.named += names


def condition_of(item: str) -> str:
    """When to read it: what follows the first dash or colon."""
    _, *rest = re.split(r"\s[—–-]\s|:\s", item, maxsplit=1)
    return " ".join(rest[0].split()) if rest else ""


def verified_at(pad: Pad, domain: Domain) -> str:
    fields, _ = fields_of(pad.read_or_empty("adepts", domain.slug, domain.handoff_name))
    return as_text(fields.get("verified-at", "")).strip("`")


def unlisted(domain: Domain, index: Index) -> list[str]:
    if domain.unmigrated:
        return []
    return [name for name in domain.documents if name not in index.named]
