"""Keeping a domain's notes in one step: a journal entry, and the present state in handoff.md."""

import re
from collections.abc import Sequence

from adepts.workpad import checkouts, pathspecs, texts, writing
from adepts.workpad.answers import Refreshed
from adepts.workpad.domains import find, verified_in
from adepts.workpad.files import Pad
from fleet.errors import Problem
from fleet.text import lines

STATE, IN_FLIGHT, OPEN_THREADS, READ_FIRST = texts.HANDOFF_SECTIONS
LATEST = "The latest entries: "
ENTRIES_NAMED = 3
NOTHING = re.compile(r"\W*(none|nothing( in flight)?|n/a)?\W*", re.IGNORECASE)


def refresh(
    pad: Pad,
    slug: str,
    journal: str,
    state: str,
    topic: str = "",
    threads: Sequence[str] = (),
    verified: bool = False,
) -> Refreshed:
    """Work that the trunk lacks is in flight. A text that is replaced goes into the journal."""
    writing.refuse_stray_bytes(journal=journal, state=state, topic=topic, thread=" ".join(threads))
    if not state.strip():
        raise Problem("bad-text", "Say where the domain stands now.")
    entry = [writing.as_file(journal).rstrip()]
    with writing.locked(pad, slug):
        domain = find(pad, slug)
        if domain.has_moved:
            raise domain.moved()
        old = pad.read_or_empty(domain.folder, domain.handoff_name)
        text = old or texts.handoff_text(domain.title, {"updated": writing.this_hour()})
        notes = [f"{pathspecs.EXCLUDE}{pad.own_folder}"] if pad.own_folder else []
        specs = pathspecs.for_git([*(domain.covers or ["."]), *notes])
        branch = checkouts.branch_in_flight(pad.checkout, specs)
        if branch:
            entry.insert(0, f"In flight on the branch `{branch}`, and not yet solid.")
            text, replaced = with_bullet(text, IN_FLIGHT, state, label=f"Branch `{branch}`: ")
        else:
            replaced = section_of(text, STATE)
            text = with_section(text, STATE, [" ".join(state.split()).lstrip("#`~ ")])
        for thread in filter(str.strip, threads):
            text, _ = with_bullet(text, OPEN_THREADS, thread)
        before = "\n".join(f"> {line}".rstrip() for line in replaced)
        if replaced and replaced != [texts.JUST_FOUNDED] and "\n".join(replaced) not in text:
            entry.append(f"Until now, handoff.md said:\n\n{before}")
        text = writing.with_field(text, "updated", writing.this_hour())
        if verified:
            text = writing.with_verified_at(text, writing.checked_commit(pad, ""))

        name = writing.journal_name(pad, slug, topic or branch or "work")
        text = naming_entry(text, name.removeprefix(f"{domain.folder}/"))
        entry_text, text = writing.as_file("\n\n".join(entry)), writing.as_file(text)
        handoff = f"{domain.folder}/{domain.handoff_name}"
        pad.write(name, entry_text)
        pad.write(handoff, text)
    return Refreshed(written=[name, handoff], branch=branch, verified_at=verified_in(text) or None)


def naming_entry(text: str, entry: str) -> str:
    """A successor's pack has only the entries that the handoff names."""
    earlier = [line for line in section_of(text, READ_FIRST) if line.startswith(f"- {LATEST}")]
    names = [f"`{entry}`", *re.findall("`[^`]+`", " ".join(earlier))]
    return with_bullet(text, READ_FIRST, ", ".join(names[:ENTRIES_NAMED]), label=LATEST)[0]


def merged_since(pad: Pad, handoff: str) -> list[str]:
    """The branches that are listed as in flight, although the trunk has all of them now."""
    listed = re.findall(r"(?m)^- Branch `([^`]+)`", "\n".join(section_of(handoff, IN_FLIGHT)))
    merged = checkouts.merged_branches(pad.checkout) if listed else set()
    return [branch for branch in listed if branch in merged]


def bounds_of(text: str, title: str) -> tuple[int, int] | None:
    """The lines below a heading, up to the next that is not one of its own."""
    headings = [
        (index, len(heading[1]), heading[2])
        for index, line in enumerate(lines.scan(text).lines)
        if (heading := lines.HEADING.match(line.prose))
    ]
    levels = [level for _, level, _ in headings]
    has_a_title = len(levels) > 1 and levels[0] == 1 and levels.count(1) == 1
    start = its_level = 0
    for index, level, words in headings[has_a_title:]:
        if start and level <= its_level:
            return start, index
        if not start and re.match(rf"(current )?{title}\b", words, re.IGNORECASE):
            start, its_level = index + 1, level
    return (start, len(text.split("\n"))) if start else None


def section_of(text: str, title: str) -> list[str]:
    start, end = bounds_of(text, title) or (0, 0)
    body = "\n".join(text.split("\n")[start:end]).strip("\n")
    says_nothing = len(body) <= 100 and NOTHING.fullmatch(body)
    return [] if says_nothing else body.split("\n")


def with_section(text: str, title: str, body: list[str]) -> str:
    bounds = bounds_of(text, title)
    if not bounds:
        return "\n".join([text.rstrip(), "", f"## {title}", "", *body, ""])
    all_lines = text.split("\n")
    return "\n".join([*all_lines[: bounds[0]], "", *body, "", *all_lines[bounds[1] :]])


def with_bullet(text: str, title: str, words: str, label: str = "") -> tuple[str, list[str]]:
    """It takes the place of the line with the same label, which is returned too."""
    bullet = f"- {label}{' '.join(words.split())}"
    body = section_of(text, title)
    replaced = [
        line for line in body if line == bullet or (label and line.startswith(f"- {label}"))
    ]
    kept = [line for line in body if line not in replaced]
    return with_section(text, title, [*kept, bullet]), replaced
