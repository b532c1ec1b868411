"""A domain folder, read. Every date and count is derived; none is stored."""

import os
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache

from adepts.workpad import pathspecs
from adepts.workpad.files import HANDOFF, INDEX, Pad, loose_text, read_bytes
from fleet.errors import Problem
from fleet.text import frontmatter
from fleet.text.lines import decode

STAMP = re.compile(r"(\d{4})-(\d\d)-(\d\d)-(\d\d)(?!\d)")
STAMP_LENGTH = len("YYYY-MM-DD-HH")
NOTHING = ("none", "null", "~", "n/a", "-")
STATUSES = ("active", "split", "merged")
UNCLOSED_FRONT_MATTER = re.compile(r"\s*---\s*\n\w+:")


@dataclass
class Domain:
    slug: str
    title: str = ""
    summary: str = ""
    status: str = "active"
    covers: list[str] = field(default_factory=list)
    related: list[str] = field(default_factory=list)
    unmigrated: bool = False
    broken: str = ""  # why the folder cannot be read
    last_active: str = ""
    sessions: int = 0
    documents: list[str] = field(default_factory=list)
    journal: list[str] = field(default_factory=list)  # newest first, relative to the folder
    index_name: str = INDEX

    @property
    def folder(self) -> str:
        return f"adepts/{self.slug}"

    @property
    def handoff_name(self) -> str:
        return next((name for name in self.documents if name.lower() == HANDOFF), HANDOFF)

    @property
    def has_moved(self) -> bool:
        """Its work went to the domains in `related`."""
        return self.status in ("split", "merged")

    def moved(self) -> Problem:
        detail = f"{self.slug} is {self.status}. Use {', '.join(self.related)}."
        return Problem("domain-moved", detail, 409)


def start_of(stamp: str) -> datetime:
    day, _, hour = stamp.rpartition("-")
    return datetime.fromisoformat(f"{day}T{hour}").astimezone()


@cache
def real_hour(stamp: str) -> bool:
    with suppress(ValueError, OverflowError):
        return bool(start_of(stamp))
    return False


def stamp_of(name: str) -> str:
    """The `YYYY-MM-DD-HH` that a journal file's name starts with, if that is a real hour."""
    stamp = STAMP.match(name)
    return stamp[0] if stamp and real_hour(stamp[0]) else ""


def hour_of(path: str) -> str:
    return stamp_of(posixpath.basename(path))


def fields_of(text: str) -> tuple[dict[str, frontmatter.Value], str]:
    block, body, _ = frontmatter.split(text)
    found = frontmatter.read(block, comments=True)
    return {re.sub("[ _]", "-", key.lower()): value for key, value in found.items()}, body


def as_text(value: frontmatter.Value) -> str:
    text = value if isinstance(value, str) else f"[{', '.join(value)}]"
    return " ".join(text.split())


def entries(pad: Pad, folder: str) -> list[os.DirEntry[str]]:
    """What a folder holds, less hidden files and links that leave the workpad."""
    with os.scandir(folder) as listing:
        visible = [entry for entry in listing if not entry.name.startswith(".")]
    top = f"{pad.root}/"
    return [
        each for each in visible if not each.is_symlink() or os.path.realpath(each).startswith(top)
    ]


def sort_files(domain: Domain, pad: Pad, folder: str) -> str | None:
    """Tell documents from journal entries, and return the path of the index."""
    index_path = None
    for entry in entries(pad, folder):
        name = entry.name
        if entry.is_dir() and name.lower() == "journal":
            inner = entries(pad, entry.path)
            domain.journal += [f"{name}/{each.name}" for each in inner if each.is_file()]
        elif not entry.is_file():
            continue
        elif name.lower() == INDEX.lower():
            domain.index_name = name
            index_path = entry.path
        elif STAMP.match(name):  # the old layout had no journal folder
            domain.journal.append(name)
        else:
            domain.documents.append(name)
    domain.documents.sort()
    domain.journal.sort(key=posixpath.basename, reverse=True)
    return index_path


def listed(value: frontmatter.Value) -> list[str]:
    """Without brackets or dashes, spaces part the items too."""
    if isinstance(value, str):
        value = [] if value.lower() in NOTHING else pathspecs.words_in(value.strip("[]"))
    unquoted = (item.strip().strip("\"'") for item in value)
    return [item for item in unquoted if item]


def read_domain(pad: Pad, slug: str, folder: str = "") -> Domain:
    domain = Domain(slug)
    try:
        # The files come first, so that a domain with a broken index still shows its activity.
        index_path = sort_files(domain, pad, folder or str(pad.inside("adepts", slug)))
        stamps = set(map(hour_of, domain.journal)) - {""}
        domain.sessions = len(stamps)  # entries of one hour are one session's
        domain.last_active = max(stamps, default="")
        if not index_path:
            raise Problem("no-index", f"no {INDEX} inside the workpad")
        fields, body = fields_of(decode(read_bytes(index_path, INDEX), INDEX))
        if not fields and UNCLOSED_FRONT_MATTER.match(body):
            raise Problem("front-matter-open", "its front matter has no closing ---")
    except (Problem, OSError) as error:
        domain.broken = str(error).rstrip(".")
        return domain
    domain.unmigrated = not fields
    domain.title = as_text(fields.get("domain", "")) or domain.slug
    domain.summary = as_text(fields.get("summary", ""))
    domain.status = as_text(fields.get("status", "")).lower() or "active"
    domain.covers = [pathspecs.tidy(pattern) for pattern in listed(fields.get("covers", ""))]
    domain.related = [other.strip("`./") for other in listed(fields.get("related", ""))]
    return domain


def scan(pad: Pad) -> list[Domain]:
    """Every domain, by name. A broken folder is flagged and hides no other."""
    folder = pad.inside("adepts")
    if not folder.is_dir():
        return []
    with os.scandir(folder) as listing:
        found = [entry for entry in listing if can_be_a_domain(entry.name) and entry.is_dir()]
    found.sort(key=lambda entry: entry.name)
    # Checking that a path stays inside is slow, and only a link needs it.
    return [read_domain(pad, each.name, "" if each.is_symlink() else each.path) for each in found]


def verified_at(pad: Pad, domain: Domain) -> str:
    """Its documents are known to lie inside the workpad, which spares a slow check."""
    if domain.handoff_name not in domain.documents:
        return ""
    with suppress(Problem, OSError):
        return verified_in(loose_text(f"{pad.root}/{domain.folder}/{domain.handoff_name}", HANDOFF))
    return ""


def verified_in(handoff: str) -> str:
    """Writers add remarks, as in `a3f81c2 (main)`."""
    fields, _ = fields_of(handoff)
    first_word, _, _ = as_text(fields.get("verified-at", "")).partition(" ")
    return first_word.strip("`.,")


def can_be_a_domain(name: str) -> bool:
    return bool(name) and "/" not in name and not name.startswith((".", "_"))


def find(pad: Pad, slug: str) -> Domain:
    if can_be_a_domain(slug) and pad.inside("adepts", slug).is_dir():
        return read_domain(pad, slug)
    from difflib import get_close_matches

    alike = get_close_matches(slug.lower(), [domain.slug for domain in scan(pad)], n=1)
    hint = f"Did you mean {alike[0]}?" if alike else "See `fleet roster`."
    raise Problem("no-such-domain", f"There is no domain {slug!r}. {hint}", 404)


def most_recent(domains: list[Domain], count: int | None) -> list[Domain]:
    if count is None:
        return domains
    return sorted(domains, key=lambda domain: domain.last_active, reverse=True)[:count]


def roster(domains: list[Domain], label: str, drifts: Mapping[str, str]) -> str:
    if not domains:
        return f"## Adept roster — none (no domains in {label}/adepts/)"
    lines = [f"## Adept roster — {label}/adepts/ ({datetime.now().astimezone():%Y-%m-%d})"]
    for domain in domains:
        active = f"last active {domain.last_active or 'never'}"
        if domain.broken:
            facts = [f"(broken: {domain.broken})", active]
        elif domain.unmigrated:
            facts = ["(unmigrated: no frontmatter)", active]
        else:
            summary = domain.summary or "(no summary)"
            facts = [summary, active, f"{domain.sessions} session(s)", domain.status]
            if domain.related:
                facts.append(f"related: [{', '.join(domain.related)}]")
            if domain.slug in drifts:
                facts.append(drifts[domain.slug])
        lines.append(f"- **{domain.slug}** — {' · '.join(facts)}")
    return "\n".join(lines)
