"""Changing a workpad. Nothing that a person or an adept wrote is overwritten unseen."""

import fcntl
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count

from adepts.workpad import texts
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
    descriptor = os.open(pad.inside("adepts", find(pad, slug).slug), os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def as_file(text: str) -> str:
    if not text.strip() or len(text.encode()) > LARGEST_FILE:
        raise Problem("bad-text", "Give some text, up to 1 MB.")
    return text.replace("\r\n", "\n").rstrip() + "\n"


def init(pad: Pad) -> dict[str, list[str]]:
    result: dict[str, list[str]] = {"written": [], "kept": []}
    for name, text in texts.templates().items():
        current = pad.read_or_empty(name)
        ours = not current or fields_of(current)[0].get("status") == "generated"
        if ours:
            pad.write(name, text)
        result["written" if ours else "kept"].append(name)
    return result


def found(
    pad: Pad, slug: str, title: str, summary: str, covers: list[str], related: list[str]
) -> dict[str, list[str]]:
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
    return {"written": [f"adepts/{slug}/{name}" for name in files]}


def journal_name(pad: Pad, slug: str, topic: str) -> str:
    stem = "-".join(re.findall(r"[^\W_]+", topic.lower()))[:60] or "note"
    names = (f"adepts/{slug}/journal/{this_hour()}-{stem}{f'-{n}' * (n > 1)}.md" for n in count(1))
    return next(name for name in names if not os.path.lexists(pad.root / name))


def add_journal_entry(pad: Pad, slug: str, topic: str, text: str) -> dict[str, list[str]]:
    with locked(pad, slug):
        pad.write(name := journal_name(pad, slug, topic), as_file(text))
    return {"written": [name]}


def read_handoff(pad: Pad, slug: str) -> dict[str, str]:
    text = pad.read_or_empty("adepts", slug, find(pad, slug).handoff_name)
    return {"text": text, "version": version_of(text)}


def replace_handoff(pad: Pad, slug: str, text: str, version: str) -> dict[str, str]:
    with locked(pad, slug):
        if read_handoff(pad, slug)["version"] != version:
            detail = f"{HANDOFF} changed since you read it. Read it again and merge your text."
            raise Problem("handoff-changed", detail, 409)
        pad.write(f"adepts/{slug}/{find(pad, slug).handoff_name}", as_file(text))
        return read_handoff(pad, slug)
