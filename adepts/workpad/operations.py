"""Everything that can be asked of a workpad, with JSON answers.

The `fleet` command calls these directly. Pages and the API have the host's worker call them.
"""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from adepts.workpad import briefs, coverage, domains, index, lint, migration, writing
from adepts.workpad.files import Pad

Json = dict[str, Any]


def roster(pad: Pad, recent: int | None = None) -> Json:
    found = domains.most_recent(domains.scan(pad), recent)
    bulky = ("documents", "journal", "index_name")
    items = [{k: v for k, v in vars(domain).items() if k not in bulky} for domain in found]
    return {"items": items, "text": domains.roster(found, str(pad.root))}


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
    chosen = [domains.find(pad, slug) for slug in slugs]
    chosen = chosen or [each for each in domains.scan(pad) if each.status == "active"]
    return {"items": [coverage.drift(pad, each) for each in chosen]}


def who(pad: Pad, paths: list[str]) -> Json:
    known = coverage.Coverage(pad, domains.scan(pad))
    return {"items": [known.who(path.removeprefix(f"{pad.checkout}/")) for path in paths]}


READS: dict[str, Callable[..., Json]] = {
    "roster": roster,
    "domain": domain,
    "drift": drift,
    "who": who,
    "document": lambda pad, path: {"path": path, "text": pad.read(path)},
    "coverage": lambda pad: coverage.Coverage(pad, domains.scan(pad)).survey(),
    "lint": lambda pad: {"items": [each._asdict() for each in lint.lint(pad)]},
    "brief": lambda pad, **arguments: {"text": briefs.brief(pad, **arguments)},
}
WRITES: dict[str, Callable[..., Json]] = {
    "init": writing.init,
    "found": writing.found,
    "journal": writing.add_journal_entry,
    "handoff": writing.replace_handoff,
    "migrate": migration.migrate,
}
