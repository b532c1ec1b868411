"""A snapshot that a person is writing in a form: its Markdown, and what is wrong with it."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from fleet.errors import Problem
from handoffs import snapshots
from handoffs.formats import checks, compose, structures
from handoffs.formats.document import Document
from handoffs.models import Draft


def filled_fields(draft: Draft) -> dict[int, str]:
    """A ticked N/A turns the section's text into the reason."""
    filled = {}
    for section in structures.form(draft.form).sections:
        text = draft.fields.get(str(section.number), "")
        if draft.fields.get(f"na{section.number}"):
            text = f"N/A: {text}".strip(": ")
        if text.strip():
            filled[section.number] = text
    return filled


def markdown_of(draft: Draft) -> bytes:
    name = draft.agent.name if draft.agent else ""
    text = compose.compose(structures.form(draft.form), filled_fields(draft), name, draft.action)
    return text.encode()


class Report(NamedTuple):
    """What `fleet check` finds, by section: a form has no line numbers, and no headings to add."""

    empty: list[int]
    errors: dict[int, list[str]]
    warnings: dict[int, list[str]]

    @property
    def valid(self) -> bool:
        return not self.empty and not self.errors


def report(draft: Draft) -> Report:
    filled = filled_fields(draft)
    sections = structures.form(draft.form).sections
    empty = [each.number for each in sections if not each.omit and each.number not in filled]
    try:
        document = snapshots.read(markdown_of(draft), expecting_form=True)
    except Problem:  # the preview says what is wrong with the whole
        return Report(empty, {}, {})
    errors = by_section(document, checks.errors(document))
    return Report(empty, errors, by_section(document, checks.warnings(document)))


def by_section(document: Document, remarks: Iterable[checks.Remark]) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    for remark in islice(remarks, checks.MOST_WARNINGS):
        begun = (n for n, part in document.parts.items() if part.line <= (remark["line"] or 0))
        number = remark["section"] or max(begun, default=0)
        part = document.parts.get(number)
        if not part or not part.text:
            continue
        message = remark["message"].removeprefix(f"Line {remark['line']}: ")
        if message not in found.setdefault(number, []):
            found[number].append(message)
    return found
