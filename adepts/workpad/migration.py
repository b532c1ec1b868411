"""The mechanical part of bringing an old one-file domain into the tiered layout."""

import json
import posixpath
import re
from collections.abc import Iterable

from adepts.workpad import journal, legacy, references, texts, writing
from adepts.workpad.answers import MendedLine, Migration
from adepts.workpad.domains import STAMP_LENGTH, Domain, find, scan, stamp_of
from adepts.workpad.files import HANDOFF, LARGEST_FILE, Pad
from adepts.workpad.index import sections
from adepts.workpad.reading import MUST_READ, READ_IF, bare_title
from adepts.workpad.relinking import Relinker, anchor_of
from fleet.errors import Problem
from fleet.text import spelled, tree
from fleet.text.tree import Kind

DESTINATIONS = {
    "key-files.md": r"(key|important|main|core).files|file map|files$",
    "conventions.md": r"(\w+ )?conventions",
    "gotchas.md": r"(\w+ )?(gotcha|pitfall|quirk)",
    "questions": r"open.questions",
    "scope": r"(domain |in |out of )?scope|overview|purpose|boundaries",
}
REFINEMENT = r".*(refine|\d{4}-\d\d-\d\d)"
STAYS_IN_THE_INDEX = ("scope", "questions")
UNCHECKED = "Migrated by a tool. Nobody has checked the documents, so there is no verified-at."


def sorted_text(text: str) -> dict[str, str]:
    """Every line of the old index, under the name of the place that it goes to."""
    piles: dict[str, list[str]] = {}
    place = "scope"
    for title, section in sections(text):
        refines_the_last_section = re.match(REFINEMENT, title, re.IGNORECASE)
        if title and not refines_the_last_section:
            fitting = (
                name
                for name, words in DESTINATIONS.items()
                if re.match(words, bare_title(title), re.IGNORECASE)
            )
            place = next(fitting, "architecture.md")
        piles.setdefault(place, []).append(section)
    joined = {name: "\n".join(lines).strip("\n") for name, lines in piles.items()}
    return {name: with_its_definitions(pile, text) for name, pile in joined.items() if pile}


def with_its_definitions(pile: str, whole: str) -> str:
    """`[text][label]` is a link only in a file that also has its `[label]: address`."""
    labels = set(re.findall(r"\[([^\[\]]+)\]", pile.lower()))
    present = set(pile.split("\n"))
    needed = [
        definition[0]
        for definition in references.DEFINITION.finditer(whole)
        if definition["label"].lower() in labels and definition[0] not in present
    ]
    return "\n\n".join([pile, *needed])


def journal_moves(pad: Pad, domain: Domain) -> dict[str, str]:
    """The new name of each entry that lies outside the journal folder."""
    moves: dict[str, str] = {}
    for name in domain.journal:
        if "/" in name:
            continue
        stamp = name[:STAMP_LENGTH]
        topic = re.sub(r"^-journal(?=-)", "", name[STAMP_LENGTH:])
        target = f"journal/{stamp}{topic}"
        if target in moves.values() or pad.inside(domain.folder, target).exists():
            detail = f"Moving {name} would overwrite {target}. Rename one."
            raise Problem("would-overwrite", detail, 409)
        moves[name] = target
    return moves


def relinker_for(pad: Pad, domain: Domain, moves: dict[str, str]) -> Relinker:
    renamed = dict(moves)
    for name, pile in sorted_text(pad.read(domain.folder, domain.index_name)).items():
        headings = (block.text for block in legacy.walk(pile) if block.kind is Kind.HEADING)
        for heading in headings:
            renamed.setdefault(f"{domain.index_name}#{anchor_of(heading)}", file_for(domain, name))
    paths = {f"{domain.folder}/{old}": f"{domain.folder}/{new}" for old, new in renamed.items()}
    return Relinker(pad, paths)


def file_for(domain: Domain, pile: str) -> str:
    return domain.index_name if pile in STAYS_IN_THE_INDEX else pile


def planned_files(
    pad: Pad, domain: Domain, moves: dict[str, str], relinker: Relinker, hour: str
) -> dict[str, str]:
    """Each file's new text. Its name starts at the domain's folder."""
    index_path = f"{domain.folder}/{domain.index_name}"
    old_index = pad.read(index_path)
    piles = {
        name: relinker.text(pile, index_path, f"{domain.folder}/{file_for(domain, name)}")
        for name, pile in sorted_text(old_index).items()
    }
    scope = piles.pop("scope", "")
    questions = piles.pop("questions", "## Open questions")
    title = next((block.text for block in legacy.walk(scope) if block.level == 1), domain.slug)

    files = {}
    for name, text in piles.items():
        path = f"{domain.folder}/{name}"
        current = relinker.text(pad.read_or_empty(path), path, path)
        # A migration that was cut short may have added the text already.
        files[name] = current if text in current else f"{current}\n{text}\n".lstrip("\n")
    if domain.handoff_name not in domain.documents:
        newest = [moves.get(name, name) for name in journal.newest_first(pad, domain)[:1]]
        heading, *_ = tree.blocks(questions)
        files[HANDOFF] = texts.handoff_text(
            title,
            {"updated": hour},
            state=UNCHECKED,
            open="\n".join(questions.split("\n")[heading.end :]).strip(),
            successor="\n".join(f"1. `{name}`" for name in newest),
        )
    others = [other.slug for other in scan(pad) if other.slug != domain.slug]
    # Last, so that the old text is still there if anything before it fails.
    files[domain.index_name] = texts.index_text(
        title,
        summary=legacy.summary_in(scope) or title,
        covers=legacy.covers_in(pad, f"{scope}\n\n{piles.get('key-files.md', '')}"),
        related=[
            slug for slug in others if f"../{slug}/" in old_index or f"adepts/{slug}/" in old_index
        ],
        reading=reading_list(domain, {*files, *domain.documents}),
        scope=scope,
        questions=questions,
    )
    return files


def reading_list(domain: Domain, names: set[str]) -> dict[str, list[str]]:
    must_reads = [domain.handoff_name, "key-files.md", "conventions.md"]
    others = sorted(names.difference(must_reads))
    return {
        MUST_READ: [f"`{name}`" for name in must_reads if name in names],
        READ_IF: [
            *(f"`{name}` — if the must-reads do not answer." for name in others),
            "`journal/` — if the handoff names an entry.",
        ],
    }


def relinked_files(
    pad: Pad, domain: Domain, relinker: Relinker, files: dict[str, str]
) -> dict[str, tuple[str, str]]:
    """The files that change only in their links: their texts before and after, by new path."""
    rewritten = {f"{domain.folder}/{name}" for name in files}
    is_the_whole_repository = pad.root == pad.checkout
    folders = ["adepts", "journals"] if is_the_whole_repository else ["."]
    found = {}
    for file in sorted(each for folder in folders for each in (pad.root / folder).rglob("*.md")):
        path = str(file.relative_to(pad.root))
        is_ours = not file.is_symlink() and pad.has_file(path)  # a link is mended where it leads
        if not is_ours or path in rewritten or file.stat().st_size > LARGEST_FILE:
            continue
        before = pad.file(path).read_bytes().decode(errors="surrogateescape")
        may_link_here = path.startswith(f"{domain.folder}/") or domain.slug in before
        new_path = relinker.moves.get(path, path)
        after = relinker.text(before, path, new_path) if may_link_here else before
        if after != before:
            found[new_path] = (before, after)
    return found


def account_of(moves: dict[str, str], written: Iterable[str], relinked: Iterable[str]) -> str:
    lines = [f"- Moved {old} to `{new}`." for old, new in moves.items()]
    lines += [f"- Wrote `{name}`." for name in written]
    lines += [f"- Mended links in `{path}`." for path in relinked]
    steps = spelled("\n".join(lines))
    return texts.paragraphs(["# Migration", steps, "Nothing was checked against the code."])


def migrate(pad: Pad, slug: str, apply: bool, version: str = "") -> Migration:
    """Given the `version` of a preview, it does exactly what that showed, or nothing."""
    with writing.locked(pad, slug):
        domain = find(pad, slug)
        if not domain.unmigrated:
            why = f"cannot be read: {domain.broken}" if domain.broken else "is already migrated"
            raise Problem("nothing-to-migrate", f"{slug} {why}.", 409)
        hour = stamp_of(version) or writing.this_hour()
        moves = journal_moves(pad, domain)
        relinker = relinker_for(pad, domain, moves)
        files = planned_files(pad, domain, moves, relinker, hour)
        relinked = relinked_files(pad, domain, relinker, files)
        entry = writing.journal_name(pad, slug, "migration", hour)
        files[posixpath.relpath(entry, domain.folder)] = account_of(moves, files, relinked)
        links = [
            MendedLine(path=path, old=spelled(old.strip()), new=spelled(new.strip()))
            for path, (before, after) in relinked.items()
            for old, new in zip(before.split("\n"), after.split("\n"), strict=True)
            if old != new
        ]
        planned = f"{hour}-{writing.version_of(json.dumps([moves, files, links]))}"
        if version and version != planned:
            detail = f"{slug} changed since that preview, so nothing was done. Preview it again."
            raise Problem("preview-outdated", detail, 409)
        if apply:
            folder = pad.inside(domain.folder)
            pad.inside(domain.folder, "journal").mkdir(exist_ok=True)
            for name, target in moves.items():
                (folder / name).rename(folder / target)
            for path, (_, text) in relinked.items():
                pad.write(path, text.encode(errors="surrogateescape"))
            for name, text in files.items():
                pad.write(f"{domain.folder}/{name}", text)
    return Migration(applied=apply, moves=moves, files=files, links=links, version=planned)
