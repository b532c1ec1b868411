"""From the fields of a form to Markdown, and back."""

import re
from collections.abc import Mapping

from fleet.errors import Problem
from fleet.markup.lines import Line, scan, with_unix_newlines
from handoffs.formats.document import NONCE, Document
from handoffs.formats.structures import Structure

# Inside a field, a heading at the form's own level or above could pass for a section.
TITLE_LIKE = re.compile(r"( {0,3})(\\*(?:##?(?:\s|§|\d)|={3,}$|-{3,}$))")


def nonce_comment(nonce: str) -> str:
    return f"<!-- snapshot-nonce: {nonce} -->"


def heading(structure: Structure, number: int, action: str = "") -> str:
    title = structure.title(structure.sections[number - 1], action)
    return f"## {structure.label(number)} {title}"


def shield(text: str) -> str:
    """A field's text, changed only so far that it stays inside its own section."""
    scanned = scan(with_unix_newlines(text).strip("\n"))
    lines = []
    above = ""
    for line in scanned.lines:
        lines.append(escaped(line, above))
        above = line.prose
    return "\n".join([*lines, scanned.unclosed]).rstrip("\n")


def escaped(line: Line, above: str) -> str:
    found = TITLE_LIKE.match(line.raw)
    if not found or not line.prose:
        return line.raw
    indent, marks = found.groups()
    if marks.startswith("-") and not above:  # with no text to underline, it is only a rule
        return line.raw
    return f"{indent}\\{line.raw.removeprefix(indent)}"


def unshield(text: str) -> str:
    return "\n".join(unescaped(line) for line in scan(text).lines)


def unescaped(line: Line) -> str:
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
            blocks += [heading(structure, section.number, action), shield(text)]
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
