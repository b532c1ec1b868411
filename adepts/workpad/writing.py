"""Changing a workpad. Nothing that a person or an adept wrote is overwritten unseen."""

import errno
import fcntl
import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from adepts.workpad import checkouts, coverage, pathspecs, texts
from adepts.workpad.answers import Founded, ReplacedHandoff, VersionedText, Written, WrittenAndKept
from adepts.workpad.domains import fields_of, find, verified_in
from adepts.workpad.files import HANDOFF, INDEX, LARGEST_FILE, Pad
from fleet.errors import Problem
from fleet.repo import git
from fleet.text import frontmatter, is_storable, spelled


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


def refuse_stray_bytes(**typed: str) -> None:
    """A terminal that is not set to UTF-8 gives arguments that no file can hold."""
    for name, text in typed.items():
        if not is_storable(text):
            raise Problem("not-utf-8", f"The {name} is not UTF-8: {spelled(text)}")


def init(pad: Pad, force: bool = False) -> WrittenAndKept:
    """Write what is missing. With `force`, also replace generated files that were edited."""
    outcome = WrittenAndKept(written=[], kept=[], edited=[])
    for name, text in texts.templates().items():
        current = pad.read_loosely(name) if pad.inside(name).exists() else ""
        fields, _ = fields_of(current)
        is_edited = fields.get("status") == "generated" and current != text
        if not current or (is_edited and force):
            pad.write(name, text)
            outcome["written"].append(name)
            continue
        outcome["kept"].append(name)
        if is_edited:
            outcome["edited"].append(name)
    return outcome


def check_slug(slug: str) -> None:
    if re.fullmatch(r"[a-z0-9][a-z0-9-]{0,63}", slug):
        return
    example = "-".join(re.findall(r"[a-z0-9]+", slug.lower()))[:64] or "billing"
    detail = f"A slug is up to 64 lower-case letters, digits and hyphens, such as {example}."
    raise Problem("bad-slug", detail)


def found(
    pad: Pad, slug: str, title: str, summary: str, covers: list[str], related: list[str]
) -> Founded:
    check_slug(slug)
    if not summary.strip():
        raise Problem("summary-needed", "Say in one line what the domain covers.")
    refuse_stray_bytes(title=title, summary=summary, path=" ".join(covers), slug=" ".join(related))
    covers = pathspecs.understood(pad, covers)
    related = [word.strip("`/").lower() for word in pathspecs.words_in(",".join(related))]
    title = " ".join(title.split()) or slug
    summary = " ".join(summary.split())
    files = {
        INDEX: texts.index_text(title, summary, covers, related, texts.STARTER_READING),
        HANDOFF: texts.handoff_text(title, {"updated": this_hour()}, state=texts.JUST_FOUNDED),
        texts.KEY_FILES: texts.key_files(title),
    }

    # Whole or not at all: it is filled under a hidden name, and then renamed.
    draft = f"adepts/.founding-{secrets.token_hex(4)}"
    try:
        for name, text in files.items():
            pad.write(f"{draft}/{name}", text)
        pad.inside(draft).rename(pad.inside("adepts", slug))
    except OSError as error:
        if error.errno not in (errno.EEXIST, errno.ENOTEMPTY, errno.ENOTDIR):
            raise
        raise Problem("domain-exists", f"{slug} exists. Brief a successor instead.", 409) from None
    finally:
        shutil.rmtree(pad.inside(draft), ignore_errors=True)

    # A domain may be founded ahead of its code or its neighbours, so these refuse nothing.
    unmatched = coverage.Coverage(pad, []).unmatched(covers)
    unknown = [other for other in related if not pad.has_folder(f"adepts/{other}")]
    warnings = [f"`{pattern}` matches no file." for pattern in unmatched]
    warnings += [f"There is no domain {other}." for other in unknown]
    if not covers:
        warnings.append("It covers nothing, so it cannot drift and no path leads to it.")
    written = [f"adepts/{slug}/{name}" for name in files]
    return Founded(written=written, covers=covers, warnings=warnings)


def journal_name(pad: Pad, slug: str, topic: str, hour: str = "") -> str:
    """A name for a new entry, numbered if this hour already has one on the topic."""
    words = re.findall(r"[^\W_]+", topic.lower())
    short_topic = "-".join(words)[:60].rstrip("-") or "note"
    stem = f"adepts/{slug}/journal/{hour or this_hour()}-{short_topic}"
    name = f"{stem}.md"
    number = 1
    while os.path.lexists(pad.root / name):
        number += 1
        name = f"{stem}-{number}.md"
    return name


def add_journal_entry(pad: Pad, slug: str, topic: str, text: str) -> Written:
    refuse_stray_bytes(topic=topic)
    with locked(pad, slug):
        name = journal_name(pad, slug, topic)
        pad.write(name, as_file(text))
    return Written(written=[name])


def read_handoff(pad: Pad, slug: str) -> VersionedText:
    domain = find(pad, slug)
    name = f"{domain.folder}/{domain.handoff_name}"
    text = pad.read_loosely(name) if pad.inside(name).is_file() else ""
    return VersionedText(text=text, version=version_of(text))


def replace_handoff(
    pad: Pad, slug: str, text: str, version: str, verified: bool = False
) -> ReplacedHandoff:
    """With `verified`, the documents were checked against the code that is checked out."""
    with locked(pad, slug):
        current = read_handoff(pad, slug)
        is_the_first = not current["text"] and not version
        if current["version"] != version and not is_the_first:
            detail = f"{HANDOFF} changed since you read it. Read it again and merge your text."
            if not version:
                detail = f"Give the version that you read. `fleet adepts handoff {slug}` prints it."
            raise Problem("handoff-changed", detail, 409, current=current)
        text = as_file(text)
        if verified or verified_in(text) == "HEAD":
            text = with_verified_at(text, checked_commit(pad, ""))
        elif not verified_in(text):  # a new state does not undo the last check of the documents
            sha = verified_in(current["text"])
            text = with_verified_at(text, sha) if is_a_commit(pad, sha) else text
        elif (sha := verified_in(text)) != verified_in(current["text"]) and is_a_commit(pad, sha):
            solid = checked_commit(pad, sha)
            text = text if sha.startswith(solid) else with_verified_at(text, solid)
        return save_handoff(pad, slug, text, current["text"])


def verify(pad: Pad, slug: str, commit: str = "") -> ReplacedHandoff:
    """Record that the documents were checked against a commit, the checked-out one by default."""
    with locked(pad, slug):
        domain = find(pad, slug)
        old_text = pad.read_or_empty(domain.folder, domain.handoff_name)
        text = old_text or texts.handoff_text(domain.title, {"updated": this_hour()})
        text = with_verified_at(text, checked_commit(pad, commit))
        return save_handoff(pad, slug, text, old_text)


def is_a_commit(pad: Pad, sha: str) -> bool:
    with suppress(git.ProbeFailed):
        return bool(git.known_commits(pad.checkout, [sha]))
    return False


def checked_commit(pad: Pad, commit: str) -> str:
    is_known = not commit or is_a_commit(pad, commit)
    sha = checkouts.solid_commit(pad.checkout, commit or "HEAD") if is_known else ""
    if not sha:
        detail = f"{pad.checkout} has no commit to verify against. Commit the code first."
        raise Problem("no-commit", detail, 409)
    return sha


def with_verified_at(text: str, sha: str) -> str:
    return with_field(text, "verified-at", sha)


def with_field(text: str, name: str, value: str) -> str:
    """Only that line of the front matter changes."""
    field = f"{name}: {value}"
    named = re.compile(rf"{name.replace('-', '[-_ ]')} *:", re.IGNORECASE)
    block, _, body_starts_at = frontmatter.split(text)
    if not block:
        return f"---\n{field}\n---\n{text}"
    lines = text.split("\n")
    end = body_starts_at - 2  # the index of the closing rule
    start = end - len(block)
    others = [line for line in block if not named.match(line)]
    place = next((n for n, line in enumerate(block) if named.match(line)), len(block))
    others.insert(place, field)
    return "\n".join([*lines[:start], *others, *lines[end:]])


def save_handoff(pad: Pad, slug: str, text: str, old_text: str) -> ReplacedHandoff:
    domain = find(pad, slug)
    changed = text != old_text
    if changed:
        pad.write(f"{domain.folder}/{domain.handoff_name}", text)
    saved = read_handoff(pad, slug)
    return ReplacedHandoff(**saved, changed=changed, verified_at=verified_in(text) or None)
