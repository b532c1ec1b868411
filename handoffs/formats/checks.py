"""What makes a snapshot invalid, and what only deserves a warning."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, TypedDict

from fleet.terminal import secrets
from fleet.text.tree import plain
from handoffs.formats import structures
from handoffs.formats.document import Document, Part
from handoffs.formats.wording import NOT_APPLICABLE

# It spares the parser.
OPENS_WITH_A_WORD = re.compile(r"\s*(?:[-*+] |\d{1,3}[.)] )?(?:\*\*|`)?[^\W\d_]")
PLACEHOLDER = re.compile(r"^\W*(TODO|TBD|FIXME|<[a-z][^<>]{2,80}>|\{\{[^{}]*\}\})\W*$|\[fill in")
SENTENCE_END = re.compile(r"[.!?](?=\s+[A-Z]|$)|[。！？]")
MOST_WARNINGS = 50


class Remark(TypedDict):
    cause: str
    section: int | None
    line: int | None
    message: str


def remark(cause: str, message: str, section: int | None = None, line: int | None = None) -> Remark:
    if line:
        message = f"Line {line}: {message}"
    return Remark(cause=cause, section=section, line=line, message=message)


def missing(document: Document) -> list[structures.Section]:
    if document.format not in structures.FORMS:
        return []
    return [each for each in document.structure.sections if each.number not in document.parts]


def errors(document: Document) -> Iterator[Remark]:
    structure = document.structure
    if not document.text.strip():
        yield remark("empty", "The document is empty. Write the snapshot into it.")

    picture = document.parts.get(structure.big_picture)
    if picture and (picture.not_applicable or not document.big_picture):
        message = f"Section {picture.number}, Big picture, is empty. Write one to three sentences."
        yield remark("big-picture-empty", message, picture.number, picture.line)

    for section in missing(document):
        is_in_the_preface = section.number == structure.big_picture and document.big_picture
        if section.omit or is_in_the_preface:
            continue
        heading = f"## {structure.label(section.number)} {section.title}"
        message = (
            f"Section {section.number} is missing. Add `{heading}`, with N/A and why if unused."
        )
        scanned = document.scanned
        if scanned.unclosed:  # a fence or a comment has swallowed it
            message += f" What opens on this line is never closed by `{scanned.unclosed}`."
            line = scanned.opened_at
        else:
            later = (part.line for part in document.parts.values() if part.number > section.number)
            line = next(later, scanned.lines[-1].number)
        yield remark("section-missing", message, section.number, line)

    plan = document.parts.get(structure.resume_plan)
    if plan and not (document.resume_steps or document.says_finished or reason_of(plan)):
        message = (
            f"Section {plan.number} has no numbered step. Start a line with `1.`. If there is"
            " nothing to do, write `N/A:` and why, such as `N/A: the work is finished`."
        )
        yield remark("resume-plan-no-step", message, plan.number, plan.line)


def warnings(document: Document) -> Iterator[Remark]:
    if document.format in structures.FORMS:
        yield from form_warnings(document)
    for line in document.scanned.lines:
        if PLACEHOLDER.search(line.prose[:200]):
            yield remark("placeholder", "This looks like a leftover placeholder.", line=line.number)
    for number in secrets.lines_with_one(document.text):
        message = "This looks like a secret. Snapshots are kept for ever, so take it out."
        yield remark("possible-secret", message, line=number)


def form_warnings(document: Document) -> Iterator[Remark]:
    picture = document.parts.get(document.structure.big_picture)
    sentences = len(SENTENCE_END.findall(document.big_picture or ""))
    if picture and sentences > 3:
        message = f"The big picture has {sentences} sentences. Cut it to three."
        yield remark("big-picture-long", message, picture.number, picture.line)

    for number, part in document.parts.items():
        if part is not picture and not (OPENS_WITH_A_WORD.match(part.prose) or first_words(part)):
            message = f"Section {number} is empty. Fill it, or write N/A and why."
            yield remark("section-empty", message, number, part.line)
        elif part.not_applicable and not reason_of(part):
            message = f"Section {number} says N/A without a reason. Add a few words on why."
            yield remark("bare-na", message, number, part.line)

    for section in missing(document):
        if section.omit:
            message = f"Section {section.number}, {section.title}, is left out. Write N/A and why."
            yield remark("optional-omitted", message, section.number)


def reason_of(part: Part) -> str:
    """Why the section does not apply, if it says so."""
    words = first_words(part)
    verdict = NOT_APPLICABLE.match(words)
    return words[verdict.end() :].strip(" .:—–-") if verdict else ""


def first_words(part: Part) -> str:
    """A long section is read to its end only if its beginning holds no words."""
    return plain(part.prose[:500]) or plain(part.prose)


def report(document: Document) -> dict[str, Any]:
    """The record that `fleet check` prints."""
    causes = list(errors(document))
    branch, tip = document.position
    return {
        "format": document.format,
        "valid": not causes,
        "cause": causes[0]["cause"] if causes else None,
        "sections": sorted(document.parts),
        "big_picture": document.big_picture,
        "resume_steps": document.resume_steps,
        "frontmatter": document.frontmatter,
        "missing": [section.number for section in missing(document) if not section.omit],
        "na_sections": sorted(n for n, part in document.parts.items() if part.not_applicable),
        "nonce": next(reversed(document.nonces), None),
        "branch": branch or None,
        "tip": tip or None,
        "directive_tags": [tag for tag, _ in document.directives],
        "causes": causes,
        "warnings": list(islice(warnings(document), MOST_WARNINGS)),
    }
