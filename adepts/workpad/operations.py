"""Everything that can be asked of a workpad, with JSON answers.

The `fleet` command calls these directly. Pages and the API have the host's worker call them.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, cast

from adepts.workpad import briefs, coverage, domains, index, lint, migration, writing
from adepts.workpad.answers import Survey
from adepts.workpad.files import Pad

Json = dict[str, Any]
Operation = Callable[..., Json]  # given a Pad, and its own arguments by name
NOT_ON_THE_ROSTER = ("documents", "journal", "index_name")


def roster(pad: Pad, recent: int | None = None) -> Json:
    found = domains.most_recent(domains.scan(pad), recent)
    items = [roster_entry(each) for each in found]
    return {"items": items, "text": domains.roster(found, str(pad.root))}


def roster_entry(found: domains.Domain) -> Json:
    return {name: value for name, value in vars(found).items() if name not in NOT_ON_THE_ROSTER}


def domain(pad: Pad, slug: str) -> Json:
    found = domains.find(pad, slug)
    body = index.read_index(pad, found)
    return {
        **asdict(found),
        **asdict(body),
        "verified_at": index.verified_at(pad, found) or None,
        "unlisted_docs": index.unlisted(found, body),
        "index_overlong": body.lines > lint.INDEX_LINES,
        "handoff": writing.read_handoff(pad, slug),
        "drift": coverage.drift(pad, found),
        "used_in": briefs.sessions_using(pad, slug),
    }


def drift(pad: Pad, slugs: list[str]) -> Json:
    if slugs:
        chosen = [domains.find(pad, slug) for slug in slugs]
    else:
        chosen = [each for each in domains.scan(pad) if each.status == "active"]
    return {"items": [coverage.drift(pad, each) for each in chosen]}


def who(pad: Pad, paths: list[str]) -> Json:
    known = coverage.Coverage(pad, domains.scan(pad))
    return {"items": [known.who(path.removeprefix(f"{pad.checkout}/")) for path in paths]}


def document(pad: Pad, path: str) -> Json:
    return {"path": path, "text": pad.read(path)}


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
    drift=drift,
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
    migrate=migration.migrate,
)
