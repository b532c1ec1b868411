"""What makes a snapshot invalid, and what only deserves a warning."""

import re
from collections.abc import Iterator
from typing import Any, TypedDict

from fleet.markup.lines import plain
from handoffs.formats import structures
from handoffs.formats.document import NOT_APPLICABLE, Document

PLACEHOLDER = re.compile(r"^\W*(TODO|TBD|FIXME|<[a-z][^<>]{2,80}>|\{\{[^{}]*\}\})\W*$|\[fill in")
SECRET = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY|\b(?:sk-[\w-]{20}|gh[pousr]_\w{30}|github_pat_\w{20}"
    r"|AKIA[A-Z0-9]{16}|xox[abprs]-[\w-]{10}|fleet_[\w-]{40})"
    r"|(?i:password|secret|api[_-]?key|token) ?[=:] ?[\"']?(?=[\w/+-]{0,40}\d)[\w/+-]{12}"
    r"|://[^\s:/@]{1,80}:[^\s/@]{4,80}@"
)


# Most lines have none of these, and plain words are found ten times faster.
SECRET_HINT = re.compile(r"-----|sk-|gh[pousr]_|github_|akia|xox|fleet_|passw|secret|api|token|://")


class Remark(TypedDict):
    cause: str
    section: int | None
    line: int | None
    message: str


def remark(cause: str, message: str, section: int | None = None, line: int | None = None) -> Remark:
    message = f"Line {line}: {message}" if line else message
    return Remark(cause=cause, section=section, line=line, message=message)


def missing(document: Document) -> list[structures.Section]:
    if document.format not in structures.FORMS:
        return []
    return [each for each in document.structure.sections if each.number not in document.parts]


def errors(document: Document) -> Iterator[Remark]:
    structure, parts = document.structure, document.parts
    if not document.text.strip():
        yield remark("empty", "The document is empty. Write the snapshot into it.")
    if (part := parts.get(structure.big_picture)) and (
        not document.big_picture or part.not_applicable
    ):
        message = f"Section {part.number}, Big picture, is empty. Write one to three sentences."
        yield remark("big-picture-empty", message, part.number, part.line)
    for section in missing(document):
        if section.omit or (section.number == structure.big_picture and document.big_picture):
            continue
        later = (part.line for number, part in parts.items() if number > section.number)
        heading = f"## {structure.label(section.number)} {section.title}"
        message = (
            f"Section {section.number} is missing. Add `{heading}`, with N/A and why if unused."
        )
        line = next(later, document.scanned.lines[-1].number)
        if document.scanned.unclosed:
            line = document.scanned.opened_at
            message += f" What opens on this line is never closed by `{document.scanned.unclosed}`."
        yield remark("section-missing", message, section.number, line)
    if (part := parts.get(structure.resume_plan)) and not document.resume_steps:
        message = f"Section {part.number} has no numbered step. Start a line with `1.`."
        yield remark("resume-plan-no-step", message, part.number, part.line)


def warnings(document: Document) -> Iterator[Remark]:
    sentences = re.findall(r"[.!?](?=\s+[A-Z]|$)|[。！？]", document.big_picture or "")
    if len(sentences) > 3 and (part := document.parts.get(document.structure.big_picture)):
        message = f"The big picture has {len(sentences)} sentences. Cut it to three."
        yield remark("big-picture-long", message, part.number, part.line)
    for number, part in document.parts.items() if document.format in structures.FORMS else ():
        text = plain(part.prose[:500]) or plain(part.prose)
        if not text and number != document.structure.big_picture:
            message = f"Section {number} is empty. Fill it, or write N/A and why."
            yield remark("section-empty", message, number, part.line)
        elif part.not_applicable and not NOT_APPLICABLE.sub("", text, count=1).strip(" .:—–-"):
            message = f"Section {number} says N/A without a reason. Add a few words on why."
            yield remark("bare-na", message, number, part.line)
    for section in missing(document):
        if section.omit:
            message = f"Section {section.number}, {section.title}, is left out. Write N/A and why."
            yield remark("optional-omitted", message, section.number)
    for line in document.scanned.lines:
        if PLACEHOLDER.search(line.prose[:200]):
            yield remark("placeholder", "This looks like a leftover placeholder.", line=line.number)
    for number, text in enumerate(document.text.split("\n"), 1):
        if SECRET_HINT.search(text.lower()) and SECRET.search(text):
            message = "This looks like a secret. Snapshots are kept for ever, so take it out."
            yield remark("possible-secret", message, line=number)


def report(document: Document) -> dict[str, Any]:
    """The record that `fleet check` prints."""
    found, (branch, tip) = list(errors(document)), document.position
    return {
        "format": document.format,
        "valid": not found,
        "cause": found[0]["cause"] if found else None,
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
        "causes": found,
        "warnings": [warning for warning, _ in zip(warnings(document), range(50), strict=False)],
    }
