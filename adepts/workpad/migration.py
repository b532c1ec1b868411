"""The mechanical part of bringing an old one-file domain into the tiered layout."""

import re

from adepts.workpad import texts, writing
from adepts.workpad.answers import Migration
from adepts.workpad.domains import STAMP_LENGTH, Domain, find, scan
from adepts.workpad.files import HANDOFF, Pad
from adepts.workpad.index import names_in, sections
from fleet.errors import Problem
from fleet.markup.tree import plain

DESTINATIONS = {
    "key-files.md": r"key.files",
    "conventions.md": r"conventions",
    "gotchas.md": r"gotcha|pitfall|quirk",
    "questions": r"open.questions",
    "scope": r"scope",
}
REFINEMENT = r".*(refine|\d{4}-\d\d-\d\d)"


def destination_of(title: str) -> str:
    for name, words in DESTINATIONS.items():
        if re.match(words, title, re.IGNORECASE):
            return name
    return "architecture.md"


def sorted_text(text: str) -> dict[str, str]:
    """Every line of the old index, under the name of the place that it goes to."""
    piles: dict[str, list[str]] = {}
    place = "scope"
    for title, lines in sections(text):
        refines_the_last_section = re.match(REFINEMENT, title, re.IGNORECASE)
        if title and not refines_the_last_section:
            place = destination_of(title)
        piles.setdefault(place, []).extend(line.raw for line in lines)
    joined = {name: "\n".join(lines).strip("\n") for name, lines in piles.items()}
    return {name: pile for name, pile in joined.items() if pile}


def journal_moves(pad: Pad, domain: Domain) -> dict[str, str]:
    """The new name of each entry that lies outside the journal folder."""
    moves: dict[str, str] = {}
    for name in domain.journal:
        if "/" in name:
            continue
        stamp = name[:STAMP_LENGTH]
        topic = re.sub(r"^-journal(?=-)", "", name[STAMP_LENGTH:])
        target = f"journal/{stamp}{topic}"
        if target in moves.values() or pad.inside("adepts", domain.slug, target).exists():
            detail = f"Moving {name} would overwrite {target}. Rename one."
            raise Problem("would-overwrite", detail, 409)
        moves[name] = target
    return moves


def planned_files(pad: Pad, domain: Domain, moves: dict[str, str]) -> dict[str, str]:
    old_index = pad.read("adepts", domain.slug, domain.index_name)
    piles = sorted_text(old_index)
    scope = piles.pop("scope", "")
    questions = piles.pop("questions", "## Open questions")
    title = title_in(scope, default=domain.slug)

    files = {name: appended(pad, domain, name, text) for name, text in piles.items()}
    if domain.handoff_name not in domain.documents:
        files[HANDOFF] = first_handoff(domain, title, questions, moves)
    # Last, so that the old text is still there if anything before it fails.
    files[domain.index_name] = texts.index_text(
        title,
        summary=first_sentence(scope) or title,
        covers=cited_paths(piles.get("key-files.md", "")),
        related=linked_domains(pad, domain, old_index),
        reading=reading_list(domain, {*files, *domain.documents}),
        scope=scope,
        questions=questions,
    )
    return files


def title_in(scope: str, default: str) -> str:
    heading = re.search(r"(?m)^# +(.+)", scope)
    return plain(heading[1]) if heading else default


def first_sentence(scope: str) -> str:
    prose = plain(re.sub(r"(?m)^#.*", "", scope))
    return re.split(r"(?<=\.) ", prose)[0][:200]


def appended(pad: Pad, domain: Domain, name: str, text: str) -> str:
    """A migration that was cut short may have added the text already."""
    current = pad.read_or_empty("adepts", domain.slug, name)
    if text in current:
        return current
    return f"{current}\n{text}\n".lstrip("\n")


def first_handoff(domain: Domain, title: str, questions: str, moves: dict[str, str]) -> str:
    _, _, below_the_heading = questions.partition("\n")
    read_first = ""
    if domain.journal:
        newest = domain.journal[0]
        read_first = f"1. `{moves.get(newest, newest)}`"
    return texts.handoff_text(
        title,
        {"updated": writing.this_hour()},
        state="Migrated by a tool. Nobody has checked the documents, so there is no verified-at.",
        open=below_the_heading.strip(),
        successor=read_first,
    )


def cited_paths(key_files: str) -> list[str]:
    """Each once, and without its line number."""
    paths = (name.partition(":")[0] for name in names_in(key_files) if "/" in name)
    return list(dict.fromkeys(paths))


def linked_domains(pad: Pad, domain: Domain, text: str) -> list[str]:
    others = (other.slug for other in scan(pad) if other.slug != domain.slug)
    return [slug for slug in others if f"../{slug}/" in text]


def reading_list(domain: Domain, names: set[str]) -> dict[str, list[str]]:
    must_reads = [domain.handoff_name, "key-files.md", "conventions.md"]
    others = sorted(names.difference(must_reads))
    return {
        "Must-read": [f"`{name}`" for name in must_reads if name in names],
        "Good-to-read-if": [
            *(f"`{name}` — if the must-reads do not answer." for name in others),
            "`journal/` — if the handoff names an entry.",
        ],
    }


def migrate(pad: Pad, slug: str, apply: bool) -> Migration:
    with writing.locked(pad, slug):
        domain = find(pad, slug)
        if not domain.unmigrated:
            why = f"cannot be read: {domain.broken}" if domain.broken else "is already migrated"
            raise Problem("nothing-to-migrate", f"{slug} {why}.", 409)
        moves = journal_moves(pad, domain)
        files = planned_files(pad, domain, moves)
        if apply:
            carry_out(pad, slug, moves, files)
    return Migration(applied=apply, moves=moves, files=files)


def carry_out(pad: Pad, slug: str, moves: dict[str, str], files: dict[str, str]) -> None:
    folder = pad.inside("adepts", slug)
    pad.inside("adepts", slug, "journal").mkdir(exist_ok=True)
    entry = ["# Migration\n"]
    for name, target in moves.items():
        (folder / name).rename(folder / target)
        entry.append(f"- Moved {name} to {target}.")
    for name, text in files.items():
        pad.write(f"adepts/{slug}/{name}", text)
        entry.append(f"- Wrote {name}.")
    entry.append("\nNothing was checked against the code.\n")
    pad.write(writing.journal_name(pad, slug, "migration"), "\n".join(entry))
