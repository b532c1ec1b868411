"""The mechanical part of bringing an old one-file domain into the tiered layout."""

import re
from typing import Any

from adepts.workpad import texts, writing
from adepts.workpad.domains import Domain, find, scan
from adepts.workpad.files import HANDOFF, Pad
from adepts.workpad.index import names_in, sections
from fleet.errors import Problem
from fleet.markup.lines import plain

DESTINATIONS = {
    "key-files.md": r"key.files",
    "conventions.md": r"conventions",
    "gotchas.md": r"gotcha|pitfall|quirk",
    "questions": r"open.questions",
    "scope": r"scope",
}
REFINEMENT = r".*(refine|\d{4}-\d\d-\d\d)"


def sorted_text(text: str) -> dict[str, str]:
    """Every line of the old index, under the name of the place that it goes to."""
    piles: dict[str, list[str]] = {}
    place = "scope"
    for title, lines in sections(text):
        named = (
            name for name, words in DESTINATIONS.items() if re.match(words, title, re.IGNORECASE)
        )
        if title and not re.match(REFINEMENT, title, re.IGNORECASE):  # that stays with its parent
            place = next(named, "architecture.md")
        piles.setdefault(place, []).extend(line.raw for line in lines)
    return {
        name: joined for name, lines in piles.items() if (joined := "\n".join(lines).strip("\n"))
    }


def journal_moves(pad: Pad, domain: Domain) -> dict[str, str]:
    moves: dict[str, str] = {}
    for name in (name for name in domain.journal if "/" not in name):
        target = f"journal/{name[:13]}{re.sub(r'^-journal(?=-)', '', name[13:])}"
        if target in moves.values() or pad.inside("adepts", domain.slug, target).exists():
            raise Problem(
                "would-overwrite", f"Moving {name} would overwrite {target}. Rename one.", 409
            )
        moves[name] = target
    return moves


def planned_files(pad: Pad, domain: Domain, moves: dict[str, str]) -> dict[str, str]:
    old = pad.read("adepts", domain.slug, domain.index_name)
    piles = sorted_text(old)
    scope, questions = piles.pop("scope", ""), piles.pop("questions", "## Open questions")
    files = {}
    for name, text in piles.items():
        current = pad.read_or_empty("adepts", domain.slug, name)
        files[name] = current if text in current else f"{current}\n{text}\n".lstrip("\n")
    heading = re.search(r"(?m)^# +(.+)", scope)
    title = plain(heading[1]) if heading else domain.slug
    if domain.handoff_name not in domain.documents:
        newest = [f"1. `{moves.get(name, name)}`" for name in domain.journal[:1]]
        files[HANDOFF] = texts.handoff_text(
            title,
            {"updated": writing.this_hour()},
            state="Migrated by a tool. Nobody has checked the documents, so there is no verified-at.",
            open=questions.partition("\n")[2].strip(),
            successor="\n".join(newest),
        )
    must = [domain.handoff_name, "key-files.md", "conventions.md"]
    names = sorted({*files, *domain.documents})
    others = [f"`{name}` — if the must-reads do not answer." for name in names if name not in must]
    reading = {
        "Must-read": [f"`{name}`" for name in must if name in names],
        "Good-to-read-if": [*others, "`journal/` — if the handoff names an entry."],
    }
    cited = [name for name in names_in(piles.get("key-files.md", "")) if "/" in name]
    related = [d.slug for d in scan(pad) if d.slug != domain.slug and f"../{d.slug}/" in old]
    summary = re.split(r"(?<=\.) ", plain(re.sub(r"(?m)^#.*", "", scope)))[0][:200] or title
    covers = list(dict.fromkeys(name.partition(":")[0] for name in cited))
    # Last, so that the old text is still there if anything before it fails.
    files[domain.index_name] = texts.index_text(
        title, summary, covers, related, reading, scope, questions
    )
    return files


def migrate(pad: Pad, slug: str, apply: bool) -> dict[str, Any]:
    with writing.locked(pad, slug):
        domain = find(pad, slug)
        if not domain.unmigrated:
            why = f"cannot be read: {domain.broken}" if domain.broken else "is already migrated"
            raise Problem("nothing-to-migrate", f"{slug} {why}.", 409)
        moves = journal_moves(pad, domain)
        files = planned_files(pad, domain, moves)
        if apply:
            folder = pad.inside("adepts", slug)
            pad.inside("adepts", slug, "journal").mkdir(exist_ok=True)
            for name, target in moves.items():
                (folder / name).rename(folder / target)
            for name, text in files.items():
                pad.write(f"adepts/{slug}/{name}", text)
            done = [f"- Moved {a} to {b}." for a, b in moves.items()] + [
                f"- Wrote {n}." for n in files
            ]
            entry = "\n".join(["# Migration\n", *done, "\nNothing was checked against the code.\n"])
            pad.write(writing.journal_name(pad, slug, "migration"), entry)
    return {"applied": apply, "moves": moves, "files": files}
