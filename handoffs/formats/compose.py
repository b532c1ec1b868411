"""From the fields of a form to Markdown, and back."""

import re
from collections.abc import Mapping

from fleet.errors import Problem
from fleet.markup.lines import scan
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
    scanned = scan(text.replace("\r\n", "\n").replace("\r", "\n").strip("\n"))
    lines, above = [], ""
    for line in scanned.lines:
        found = TITLE_LIKE.match(line.raw) if line.prose else None
        if found and (above or not found[2].startswith("-")):  # a lone `---` is only a rule
            lines.append(f"{found[1]}\\{line.raw[len(found[1]) :]}")
        else:
            lines.append(line.raw)
        above = line.prose
    return "\n".join([*lines, scanned.unclosed]).rstrip("\n")


def unshield(text: str) -> str:
    return "\n".join(
        line.raw.replace("\\", "", 1)
        if line.prose.lstrip().startswith("\\") and TITLE_LIKE.match(line.raw)
        else line.raw
        for line in scan(text).lines
    )


def compose(
    structure: Structure,
    fields: Mapping[int, str],
    agent: str = "",
    action: str = "",
    nonce: str = "",
) -> str:
    """Empty sections are left out, so that the checks name them."""
    if unknown := sorted(set(fields) - {section.number for section in structure.sections}):
        detail = f"The {structure.name} form has no section {unknown[0]}."
        raise Problem("unknown-section", f"{detail} Use 1 to {len(structure.sections)}.")
    blocks = [" — ".join(filter(None, ["# Handoff snapshot", agent]))]
    for section in structure.sections:
        text = fields.get(section.number, "")
        if text.strip() or section.number == structure.big_picture:
            blocks += [heading(structure, section.number, action), shield(text)]
    return "\n\n".join(filter(None, [*blocks, nonce and nonce_comment(nonce)])) + "\n"


def fields_of(document: Document) -> dict[int, str]:
    texts = {number: part.text for number, part in document.parts.items()}
    return {n: unshield(NONCE.sub("", text).strip("\n")) for n, text in texts.items()}


def template(structure: Structure, action: str = "", agent: str = "", nonce: str = "") -> str:
    """The blank form, with its guidance in comments."""
    hints = {s.number: f"<!-- {structure.guidance(s, action)} -->" for s in structure.sections}
    return compose(structure, hints, agent, action, nonce)
