"""Snapshots that a person writes in a form, from the first field to the archive."""

from collections.abc import Mapping
from typing import Any

from fleet import clock
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent
from handoffs.archive import snapshots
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


def save(draft: Draft, fields: Mapping[str, str | bool]) -> None:
    """Section 3's text is under "3", and its N/A box under "na3"."""
    draft.change(fields=dict(fields), saved_at=clock.now())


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


def empty_sections(draft: Draft) -> list[tuple[int, str]]:
    """The number and label of each section that is still to be filled in."""
    form = structures.form(draft.form)
    filled = filled_fields(draft)
    needed = [section.number for section in form.sections if not section.omit]
    return [(number, form.label(number)) for number in needed if number not in filled]


def report(draft: Draft, document: Document) -> dict[str, Any]:
    """As `fleet check` has it, but with the empty fields in one list: a form has no headings to add."""
    checked = checks.report(document)
    filled = filled_fields(draft)
    empty = empty_sections(draft)
    warnings = checked["warnings"]
    if empty:
        warnings = [each for each in warnings if each["cause"] != "optional-omitted"]
    return {
        "valid": checked["valid"] and not empty,
        "empty": empty,
        "causes": [each for each in checked["causes"] if each["section"] in filled],
        "warnings": warnings,
    }


def archive(caller: Caller, draft: Draft) -> Snapshot:
    content = markdown_of(draft)
    if not report(draft, snapshots.read(content))["valid"]:
        raise Problem("draft-invalid", "Mend what is listed below.")
    posted = snapshots.post(caller, draft.agent, content, draft.action)
    draft.delete()
    return Snapshot.objects.get(pk=posted["id"])
