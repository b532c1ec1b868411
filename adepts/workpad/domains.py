"""A domain folder, read. Every date and count is derived; none is stored."""

import os
import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache

from adepts.workpad.files import HANDOFF, INDEX, Pad, read_text
from fleet.errors import Problem
from fleet.markup import frontmatter

STAMP = re.compile(r"(\d{4})-(\d\d)-(\d\d)-(\d\d)(?!\d)")
STATUSES = ("active", "split", "merged")


@dataclass
class Domain:
    slug: str
    title: str = ""
    summary: str = ""
    status: str = "active"
    covers: list[str] = field(default_factory=list)
    related: list[str] = field(default_factory=list)
    unmigrated: bool = False
    broken: str = ""
    last_active: str = ""
    sessions: int = 0
    documents: list[str] = field(default_factory=list)
    journal: list[str] = field(default_factory=list)  # newest first, relative to the folder
    index_name: str = INDEX

    @property
    def handoff_name(self) -> str:
        return next((name for name in self.documents if name.lower() == HANDOFF), HANDOFF)


@cache
def real_hour(stamp: str) -> bool:
    try:
        return bool(datetime.fromisoformat(f"{stamp[:10]}T{stamp[11:]}"))
    except ValueError:
        return False


def stamp_of(name: str) -> str:
    """The `YYYY-MM-DD-HH` that a journal file's name starts with, if that is a real hour."""
    return name[:13] if STAMP.match(name) and real_hour(name[:13]) else ""


def fields_of(text: str) -> tuple[dict[str, frontmatter.Value], str]:
    block, body, _ = frontmatter.split(text)
    found = frontmatter.read(block, comments=True)
    return {re.sub("[ _]", "-", key.lower()): value for key, value in found.items()}, body


def as_list(value: frontmatter.Value) -> list[str]:
    items = value.strip("[]").split(",") if isinstance(value, str) else value
    return [text for item in items if (text := item.strip().strip("\"'"))]


def as_text(value: frontmatter.Value) -> str:
    return " ".join((value if isinstance(value, str) else f"[{', '.join(value)}]").split())


def entries(pad: Pad, folder: str) -> list[os.DirEntry[str]]:
    """What a folder holds, less hidden files and links that leave the workpad."""
    with os.scandir(folder) as listing:
        return [
            entry
            for entry in listing
            if entry.name[0] != "."
            and (not entry.is_symlink() or os.path.realpath(entry).startswith(f"{pad.root}/"))
        ]


def fill(domain: Domain, pad: Pad, folder: str) -> None:
    text = None
    for entry in entries(pad, folder):
        name = entry.name
        if entry.is_dir():
            found = entries(pad, entry.path) if name.lower() == "journal" else []
            domain.journal += [f"{name}/{each.name}" for each in found if each.is_file()]
        elif name.lower() == INDEX.lower() and entry.is_file():
            domain.index_name, text = name, entry.path
        elif entry.is_file():
            (domain.journal if STAMP.match(name) else domain.documents).append(name)
    domain.documents.sort()
    domain.journal.sort(key=lambda name: name.rpartition("/")[2], reverse=True)
    stamps = {stamp_of(name.rpartition("/")[2]) for name in domain.journal} - {""}
    domain.last_active, domain.sessions = max(stamps, default=""), len(stamps)
    if text is None:
        raise Problem("no-index", f"no {INDEX} inside the workpad")
    fields, body = fields_of(read_text(text, INDEX))
    if not fields and re.match(r"\s*---\s*\n\w+:", body):
        raise Problem("front-matter-open", "its front matter has no closing ---")
    domain.unmigrated = not fields
    domain.title = as_text(fields.get("domain", "")) or domain.slug
    domain.summary = as_text(fields.get("summary", ""))
    domain.status = as_text(fields.get("status", "")).lower() or "active"
    domain.covers = [
        re.sub(r"^(\./|/)+", "", each) or "." for each in as_list(fields.get("covers", ""))
    ]
    domain.related = as_list(fields.get("related", ""))


def read_domain(pad: Pad, slug: str, folder: str = "") -> Domain:
    domain = Domain(slug)
    try:
        fill(domain, pad, folder or str(pad.inside("adepts", slug)))
    except (Problem, OSError) as error:
        domain.broken = str(error).rstrip(".")
    return domain


def scan(pad: Pad) -> list[Domain]:
    """Every domain, by name. A broken folder is flagged and hides no other."""
    if not (folder := pad.inside("adepts")).is_dir():
        return []
    with os.scandir(folder) as listing:
        found = [entry for entry in listing if entry.name[0] not in "._" and entry.is_dir()]
    found.sort(key=lambda entry: entry.name)
    return [read_domain(pad, e.name, "" if e.is_symlink() else e.path) for e in found]


def find(pad: Pad, slug: str) -> Domain:
    if "/" in slug or slug[:1] in "._" or not pad.inside("adepts", slug).is_dir():
        raise Problem("no-such-domain", f"There is no domain {slug!r}. See `fleet roster`.", 404)
    return read_domain(pad, slug)


def most_recent(domains: list[Domain], count: int | None) -> list[Domain]:
    if count is None:
        return domains
    return sorted(domains, key=lambda domain: domain.last_active, reverse=True)[:count]


def roster_line(domain: Domain) -> str:
    active = f"last active {domain.last_active or 'never'}"
    if domain.broken or domain.unmigrated:
        flag = f"broken: {domain.broken}" if domain.broken else "unmigrated: no frontmatter"
        return f"- **{domain.slug}** — ({flag}) · {active}"
    facts = [
        domain.summary or "(no summary)",
        active,
        f"{domain.sessions} session(s)",
        domain.status,
    ]
    facts += [f"related: [{', '.join(domain.related)}]"] * bool(domain.related)
    return f"- **{domain.slug}** — {' · '.join(facts)}"


def roster(domains: list[Domain], label: str) -> str:
    if not domains:
        return f"## Adept roster — none (no domains in {label}/adepts/)"
    title = f"## Adept roster — {label}/adepts/ ({datetime.now().astimezone():%Y-%m-%d})"
    return "\n".join([title, *map(roster_line, domains)])
