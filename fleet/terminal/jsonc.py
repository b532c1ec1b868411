"""JSON with comments: reading it, and changing its value while the comments stay where they are."""

import json
import re
import textwrap
from typing import Any, NamedTuple

STRING_OR_COMMENT = re.compile(r'"(?>(?:[^"\\]|\\.)*)"|(?P<comment>//[^\n]*|/\*.*?\*/)', re.DOTALL)
PUNCTUATION = re.compile(r"[\s,:]*")
INDENT = "  "


def without_comments(text: str) -> str:
    """Comments become spaces, so that every value keeps its position."""

    def blank(match: re.Match[str]) -> str:
        return re.sub(r"\S", " ", match[0]) if match["comment"] else match[0]

    return STRING_OR_COMMENT.sub(blank, text)


def has_comments(text: str) -> bool:
    return without_comments(text) != text


def with_value(text: str, value: Any) -> str:
    if not without_comments(text).strip():
        text += "\n{}\n"
    document = Document(text)
    start = document.skip(0)
    _, end = document.read(start)
    return text[:start] + document.rewrite(start, value, indent="") + text[end:]


class Member(NamedTuple):
    """One item of an array, or one pair of an object."""

    lead: str  # the space and the comments before it
    label: str  # its key and the colon, as written
    key: str
    value: Any
    position: int  # of the value


class Document:
    def __init__(self, text: str) -> None:
        self.text = text
        self.plain = without_comments(text)

    def read(self, position: int) -> tuple[Any, int]:
        return json.JSONDecoder().raw_decode(self.plain, position)

    def skip(self, position: int) -> int:
        gap = PUNCTUATION.match(self.plain, position)
        return gap.end() if gap else position

    def between(self, start: int, stop: int) -> str:
        return "".join(self.text[at] for at in range(start, stop) if self.plain[at] != ",")

    def members(self, opening: int) -> tuple[list[Member], str]:
        """Those of an array or an object, and what stands after the last."""
        members = []
        end = opening + 1
        start = self.skip(end)
        while self.plain[start] not in "]}":
            lead = self.between(end, start)
            key = ""
            position = start
            if self.plain[opening] == "{":
                key, after_key = self.read(start)
                position = self.skip(after_key)
            value, end = self.read(position)
            members.append(Member(lead, self.text[start:position], key, value, position))
            start = self.skip(end)
        return members, self.between(end, start)

    def rewrite(self, position: int, new: Any, indent: str) -> str:
        old, end = self.read(position)
        if old == new:
            return self.text[position:end]
        if type(old) is not type(new) or not isinstance(new, dict | list):
            return written(new, indent)
        inside = self.rewrite_members(position, new, indent)
        return self.text[position] + inside + self.text[end - 1]

    def rewrite_members(self, opening: int, new: dict[str, Any] | list[Any], indent: str) -> str:
        members, closing = self.members(opening)
        deeper = indent + INDENT
        wanted = new.copy()
        pieces = []
        orphaned = ""  # the comments before members that go
        for member in members:
            lead = joined(orphaned, member.lead)
            orphaned = ""
            if isinstance(wanted, dict) and member.key in wanted:
                value = wanted.pop(member.key)
            elif isinstance(wanted, list) and wanted[:1] == [member.value]:
                value = wanted.pop(0)
            else:
                orphaned = lead
                continue
            pieces.append(lead + member.label + self.rewrite(member.position, value, deeper))
        closing = joined(orphaned, closing)
        for addition in written_members(wanted, deeper):
            pieces.append(joined(closing, f"\n{deeper}") + addition)
            closing = closing[len(closing.rstrip()) :] or f"\n{indent}"
        return ",".join(pieces) + closing


def joined(first: str, second: str) -> str:
    """Two runs of space and comments as one. A line comment needs its line's end."""
    if not first.strip() or second.startswith("\n"):
        return first.rstrip() + second
    return first + second


def written(value: Any, indent: str) -> str:
    return textwrap.indent(json.dumps(value, indent=INDENT), indent).lstrip()


def written_members(values: dict[str, Any] | list[Any], indent: str) -> list[str]:
    if isinstance(values, list):
        return [written(value, indent) for value in values]
    return [f"{json.dumps(key)}: {written(value, indent)}" for key, value in values.items()]
