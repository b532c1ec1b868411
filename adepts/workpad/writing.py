"""Changing a workpad. Nothing that a person or an adept wrote is overwritten unseen."""

import fcntl
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from adepts.workpad import texts
from adepts.workpad.answers import VersionedText, Written, WrittenAndKept
from adepts.workpad.domains import fields_of, find
from adepts.workpad.files import HANDOFF, INDEX, LARGEST_FILE, Pad
from fleet.errors import Problem


def this_hour() -> str:
    return f"{datetime.now().astimezone():%Y-%m-%d-%H}"


def version_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


@contextmanager
def locked(pad: Pad, slug: str) -> Iterator[None]:
    """One writer at a time in a domain. The lock is on the folder, so it leaves no file."""
    domain = find(pad, slug)
    descriptor = os.open(pad.inside("adepts", domain.slug), os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def as_file(text: str) -> str:
    if not text.strip() or len(text.encode()) > LARGEST_FILE:
        raise Problem("bad-text", "Give some text, up to 1 MB.")
    return text.replace("\r\n", "\n").rstrip() + "\n"


def is_generated(text: str) -> bool:
    fields, _ = fields_of(text)
    return fields.get("status") == "generated"


def init(pad: Pad) -> WrittenAndKept:
    written = []
    kept = []
    for name, text in texts.templates().items():
        current = pad.read_or_empty(name)
        if current and not is_generated(current):
            kept.append(name)
        else:
            pad.write(name, text)
            written.append(name)
    return WrittenAndKept(written=written, kept=kept)


def found(
    pad: Pad, slug: str, title: str, summary: str, covers: list[str], related: list[str]
) -> Written:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,63}", slug):
        raise Problem("bad-slug", "A slug is lower-case letters, digits and hyphens.")
    if not summary.strip():
        raise Problem("summary-needed", "Say in one line what the domain covers.")
    try:
        pad.inside("adepts", slug).mkdir(parents=True)
    except FileExistsError:
        raise Problem("domain-exists", f"{slug} exists. Brief a successor instead.", 409) from None
    title = " ".join(title.split()) or slug
    state = "Just founded. Nothing is checked against the code yet."
    files = {
        INDEX: texts.index_text(title, summary, covers, related, texts.starter_reading()),
        HANDOFF: texts.handoff_text(title, {"updated": this_hour()}, state=state),
        "key-files.md": f"# Key files — {title}\n",
    }
    for name, text in files.items():
        pad.write(f"adepts/{slug}/{name}", text)
    return Written(written=[f"adepts/{slug}/{name}" for name in files])


def journal_name(pad: Pad, slug: str, topic: str) -> str:
    """A name for a new entry, numbered if this hour already has one on the topic."""
    words = re.findall(r"[^\W_]+", topic.lower())
    short_topic = "-".join(words)[:60] or "note"
    stem = f"adepts/{slug}/journal/{this_hour()}-{short_topic}"
    name = f"{stem}.md"
    number = 1
    while os.path.lexists(pad.root / name):
        number += 1
        name = f"{stem}-{number}.md"
    return name


def add_journal_entry(pad: Pad, slug: str, topic: str, text: str) -> Written:
    with locked(pad, slug):
        name = journal_name(pad, slug, topic)
        pad.write(name, as_file(text))
    return Written(written=[name])


def read_handoff(pad: Pad, slug: str) -> VersionedText:
    text = pad.read_or_empty("adepts", slug, find(pad, slug).handoff_name)
    return VersionedText(text=text, version=version_of(text))


def replace_handoff(pad: Pad, slug: str, text: str, version: str) -> VersionedText:
    with locked(pad, slug):
        if read_handoff(pad, slug)["version"] != version:
            detail = f"{HANDOFF} changed since you read it. Read it again and merge your text."
            raise Problem("handoff-changed", detail, 409)
        pad.write(f"adepts/{slug}/{find(pad, slug).handoff_name}", as_file(text))
        return read_handoff(pad, slug)
