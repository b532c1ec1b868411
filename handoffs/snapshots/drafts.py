"""Snapshots that a person writes in a form, from the first field to the archive."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from fleet import clock
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent
from handoffs import snapshots
from handoffs.formats import checks, compose, structures
from handoffs.formats.document import Document
from handoffs.models import Draft, Snapshot


def start(caller: Caller, agent: Agent, form: str, action: str) -> Draft:
    fields = identity(agent, caller.name) if structures.form(form).sign else {}
    return agent.drafts.create(author=caller.name, form=form, action=action, fields=fields)


def start_from(caller: Caller, snapshot: Snapshot) -> Draft:
    return Draft.objects.create(
        agent=snapshot.agent,
        author=caller.name,
        form=structures.form(snapshot.format).name,
        action=snapshot.action,
        fields=compose.fields_of(snapshot.document),
    )


def identity(agent: Agent, author: str) -> dict[int, str]:
    """The first two sections of the extended form, which we can fill in ourselves."""
    facts = {
        "Agent": agent.name,
        "Role": agent.role,
        "Runtime": agent.runtime,
        "Worktree": agent.worktree,
        "Repository": agent.repository,
        "Coordinator": agent.coordinator,
    }
    return {
        1: f"- Author: {author}\n- Date: {clock.now():%Y-%m-%d}",
        2: "\n".join(f"- {name}: {value}" for name, value in facts.items() if value),
    }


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


def empty_sections(draft: Draft) -> list[int]:
    """The number of each section that is still to be filled in."""
    filled = filled_fields(draft)
    needed = [each.number for each in structures.form(draft.form).sections if not each.omit]
    return [number for number in needed if number not in filled]


class Report(NamedTuple):
    """What `fleet check` finds, by section: a form has no line numbers, and no headings to add."""

    empty: list[int]
    errors: dict[int, list[str]]
    warnings: dict[int, list[str]]

    @property
    def valid(self) -> bool:
        return not self.empty and not self.errors


def report(draft: Draft) -> Report:
    empty = empty_sections(draft)
    try:
        document = snapshots.read(markdown_of(draft), expecting_form=True)
    except Problem:  # the preview says what is wrong with the whole
        return Report(empty, {}, {})
    errors = by_section(document, checks.errors(document))
    return Report(empty, errors, by_section(document, checks.warnings(document)))


def by_section(document: Document, remarks: Iterable[checks.Remark]) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    for remark in islice(remarks, checks.MOST_WARNINGS):
        number = remark["section"] or section_at(document, remark["line"] or 0)
        part = document.parts.get(number)
        if not part or not part.text:
            continue
        message = remark["message"].removeprefix(f"Line {remark['line']}: ")
        if message not in found.setdefault(number, []):
            found[number].append(message)
    return found


def section_at(document: Document, line: int) -> int:
    return max((part.number for part in document.parts.values() if part.line <= line), default=0)


def archive(caller: Caller, draft: Draft) -> Snapshot:
    content = markdown_of(draft)
    if not report(draft).valid:
        raise Problem("draft-invalid", "Mend what is marked at the fields.")
    posted = snapshots.post(caller, draft.agent, content, draft.action)
    draft.delete()
    return Snapshot.objects.get(pk=posted["id"])
