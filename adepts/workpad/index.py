"""The body of a domain's index: scope, the tiered reading list and open questions."""

import re
from dataclasses import dataclass, field

from adepts.workpad.domains import Domain, as_text, fields_of
from adepts.workpad.files import Pad
from fleet.markup.lines import HEADING, Line, list_items, scan

TIERS = {"Must-read": r"must.?read", "Good-to-read-if": r"good.to.read", "Optional": r"optional"}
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


def sections(body: str) -> list[tuple[str, list[Line]]]:
    """The text under each heading of level 2, headings included. The first has no title."""
    found: list[tuple[str, list[Line]]] = [("", [])]
    for line in scan(body).lines:
        heading = HEADING.match(line.prose)
        title = heading[2].strip("*#: ") if heading else ""
        known = any(re.match(p, title, re.IGNORECASE) for p in [*TIERS.values(), "open questions"])
        if heading and (len(heading[1]) == 2 or (known and len(heading[1]) > 1)):
            found.append((title, []))
        found[-1][1].append(line)
    return found


def names_in(text: str) -> list[str]:
    return ["".join(groups).removeprefix("./") for groups in NAMED.findall(text)]


def line_count(text: str) -> int:
    return len(text.rstrip("\n").split("\n"))


def read_index(pad: Pad, domain: Domain) -> Index:
    text = "" if domain.broken else pad.read("adepts", domain.slug, domain.index_name)
    index, scope = Index(lines=line_count(text)), []
    for title, lines in sections(fields_of(text)[1]):
        tier = next((t for t, p in TIERS.items() if re.match(p, title, re.IGNORECASE)), "")
        items = [item for _, item in list_items(lines)]
        if tier:
            for item in filter(names_in, items):
                condition = re.split(r"\s[—–-]\s|:\s", item, maxsplit=1)[1:]
                index.reading.append(
                    Entry(tier, names_in(item)[0], " ".join("".join(condition).split()))
                )
                index.named += names_in(item)
        elif title.lower().startswith("open questions"):
            index.questions += items
        else:
            scope += [line.raw for line in lines if not line.prose.startswith("# ")]
    index.scope = "\n".join(scope).strip()
    return index


def verified_at(pad: Pad, domain: Domain) -> str:
    text = pad.read_or_empty("adepts", domain.slug, domain.handoff_name)
    return as_text(fields_of(text)[0].get("verified-at", "")).strip("`")


def unlisted(domain: Domain, index: Index) -> list[str]:
    return [] if domain.unmigrated else [d for d in domain.documents if d not in index.named]
