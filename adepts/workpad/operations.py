"""Everything that can be asked of a workpad, with JSON answers.

The `fleet` command calls these directly. Pages and the API have the host's worker call them.
"""

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

from adepts.workpad import (
    briefs,
    checkouts,
    coverage,
    domains,
    drift,
    index,
    lint,
    migration,
    pathspecs,
    references,
    refreshing,
    writing,
)
from adepts.workpad.answers import Survey, VersionedText
from adepts.workpad.files import Pad
from adepts.workpad.journal import last_active_at, newest_first
from fleet.errors import Problem
from fleet.repo import git

Json = dict[str, Any]
Operation = Callable[..., Json]  # given a Pad, and its own arguments by name
NOT_ON_THE_ROSTER = ("documents", "journal", "index_name")


def roster(pad: Pad, recent: int | None = None, with_drift: bool = True) -> Json:
    found = domains.most_recent(domains.scan(pad), recent)
    drifts = drift.for_a_roster(pad, found) if with_drift else {}
    items = []
    for each in found:
        entry = {name: value for name, value in vars(each).items() if name not in NOT_ON_THE_ROSTER}
        derived = {"last_active_at": last_active_at(pad, each), "drift": drifts.get(each.slug)}
        items.append(entry | derived)
    return {"items": items, "text": domains.roster(found, str(pad.root), drift.phrases(drifts))}


def domain(pad: Pad, slug: str) -> Json:
    found = domains.find(pad, slug)
    body = index.read_index(pad, found)
    try:
        handoff = writing.read_handoff(pad, slug)
    except Problem:  # one that cannot be read has no version, so nothing replaces it unseen
        handoff = VersionedText(text="", version="")
    neighbours = [f"../{other}/" for other in found.related]
    names = [*neighbours, *references.names(body.body), *references.names(handoff["text"])]
    return {
        **asdict(found),
        **asdict(body),
        "journal": newest_first(pad, found),
        "last_active_at": last_active_at(pad, found),
        "verified_at": domains.verified_at(pad, found) or None,
        "unlisted_docs": index.unlisted(found, body),
        "index_overlong": body.lines > lint.INDEX_LINES,
        "handoff": handoff,
        "handoff_flaw": pad.flaw_of(found.folder, found.handoff_name),
        "drift": drift.of_one(pad, found),
        "lint": [each._asdict() for each in lint.lint_one(pad, found)],
        "head": checkouts.solid_commit(pad.checkout),
        "used_in": briefs.sessions_using(pad, slug),
        "briefs": briefs.offered(pad, found),
        "targets": references.targets(pad, found.folder, names),
    }


def drifts(pad: Pad, slugs: list[str]) -> Json:
    if slugs:
        chosen = [domains.find(pad, slug) for slug in slugs]
    else:
        chosen = [each for each in domains.scan(pad) if each.status == "active"]
    return {"items": drift.of_all(pad, chosen)}


def who(pad: Pad, paths: list[str]) -> Json:
    known = coverage.Coverage(pad, domains.scan(pad))
    return {"items": [known.who(as_meant(pad, path)) for path in paths]}


def as_meant(pad: Pad, path: str) -> str:
    """`/src/a.py` is from the top too, unless it is a path of this machine."""
    path = pad.from_the_top(path)
    is_elsewhere = path.startswith("/") and posixpath.lexists(path)
    return path if is_elsewhere else pathspecs.tidy(path)


def document(pad: Pad, path: str) -> Json:
    file = pad.file(path).relative_to(pad.root)
    if file.suffix.lower() != ".md" and is_private(pad, file):
        detail = f"{path} is hidden or ignored by git, and no part of the workpad."
        raise Problem("outside-workpad", detail, 403)
    text = pad.read_or_nothing(path)
    targets = references.targets(pad, posixpath.dirname(path), references.names(text))
    return {"path": path, "text": text, "flaw": pad.flaw_of(path), "targets": targets}


def is_private(pad: Pad, file: Path) -> bool:
    """A workpad may be a whole repository, with its secrets. Or git may ignore all of it."""
    if any(name.startswith(".") for name in file.parts):
        return True
    ignored = git.answer(pad.root, "check-ignore", "--", ".", f"./{file}").splitlines()
    return bool(ignored) and "." not in ignored


def survey(pad: Pad) -> Survey:
    return coverage.Coverage(pad, domains.scan(pad)).survey()


def breaches(pad: Pad) -> Json:
    return {"items": [each._asdict() for each in lint.lint(pad)]}


def brief(pad: Pad, slug: str, kind: str = "auto", journal: str = "") -> Json:
    return {"text": briefs.brief(pad, slug, kind, journal)}


def by_name(**operations: Callable[..., Mapping[str, object]]) -> dict[str, Operation]:
    """To a caller that picks an operation by its name, every answer is plain JSON."""
    return cast(dict[str, Operation], operations)


READS = by_name(
    roster=roster,
    domain=domain,
    drift=drifts,
    who=who,
    document=document,
    coverage=survey,
    lint=breaches,
    brief=brief,
)
WRITES = by_name(
    init=writing.init,
    found=writing.found,
    journal=writing.add_journal_entry,
    handoff=writing.replace_handoff,
    refresh=refreshing.refresh,
    verify=writing.verify,
    migrate=migration.migrate,
)
