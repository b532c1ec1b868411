"""From the fields of a form to Markdown, and back."""

import re
from collections.abc import Mapping

from fleet.errors import Problem
from fleet.text.lines import Line, scan, with_unix_newlines
from handoffs.formats.document import NONCE, Document
from handoffs.formats.structures import Structure
from handoffs.formats.titles import LIST_LEVEL, NOT_A_SECTION, titles

# How earlier versions kept a typed heading from passing for a section
TITLE_LIKE = re.compile(r"( {0,3})(\\*(?:##?(?:\s|§|\d)|={3,}$|-{3,}$))")
SECTION_LEVEL = 2


def nonce_comment(nonce: str) -> str:
    return f"<!-- snapshot-nonce: {nonce} -->"


def shield(text: str) -> str:
    """A field's text, with what no reader sees added so that it stays inside its own section."""
    scanned = scan(with_unix_newlines(text).strip("\n"))
    posing = {
        title.position
        for title in titles(scanned.lines)
        if title.level != LIST_LEVEL and (title.level <= SECTION_LEVEL or title.number is not None)
    }
    lines = []
    for position, line in enumerate(scanned.lines):
        needs_the_mark = position in posing or unescaped(line) != line.raw
        lines.append(line.raw + NOT_A_SECTION if needs_the_mark else line.raw)
    return "\n".join([*lines, scanned.unclosed]).rstrip("\n")


def unshield(text: str) -> str:
    return "\n".join(unescaped(line) for line in scan(text).lines)


def unescaped(line: Line) -> str:
    if line.prose and line.raw.endswith(NOT_A_SECTION):
        return line.raw.removesuffix(NOT_A_SECTION)
    if line.prose.lstrip().startswith("\\") and TITLE_LIKE.match(line.raw):
        return line.raw.replace("\\", "", 1)
    return line.raw


def compose(
    structure: Structure,
    fields: Mapping[int, str],
    agent: str = "",
    action: str = "",
    nonce: str = "",
) -> str:
    """Empty sections are left out, so that the checks name them."""
    unknown = set(fields) - {section.number for section in structure.sections}
    if unknown:
        detail = f"The {structure.name} form has no section {min(unknown)}."
        raise Problem("unknown-section", f"{detail} Use 1 to {len(structure.sections)}.")
    blocks = [f"# Handoff snapshot — {agent}" if agent else "# Handoff snapshot"]
    for section in structure.sections:
        text = fields.get(section.number, "")
        if text.strip() or section.number == structure.big_picture:
            heading = f"## {structure.label(section.number)} {structure.title(section, action)}"
            blocks += [heading, shield(text)]
    if nonce:
        blocks.append(nonce_comment(nonce))
    return "\n\n".join(filter(None, blocks)) + "\n"


def fields_of(document: Document) -> dict[int, str]:
    return {
        number: unshield(NONCE.sub("", part.text).strip("\n"))
        for number, part in document.parts.items()
    }


def template(structure: Structure, action: str = "", agent: str = "", nonce: str = "") -> str:
    """The blank form, with its guidance in comments."""
    hints = {s.number: f"<!-- {structure.guidance(s, action)} -->" for s in structure.sections}
    return compose(structure, hints, agent, action, nonce)
