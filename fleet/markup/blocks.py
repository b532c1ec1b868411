"""Rewrites CommonMark's block structure into the stricter spelling that Python-Markdown needs.

It wants four spaces for each level of a list, a blank line before a list, table or fence, and
`1.` rather than `1)`. Agents write none of these reliably.
"""

import re
from typing import NamedTuple

from fleet.markup.lines import HEADING, scan

ITEM = re.compile(r"([-*+]|\d{1,9}[.)])( {1,4}(?! )| |$)")
RULE = re.compile(r"([-*_])(?: *\1){2,} *$")
TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ |:-]+$")


QUOTE = re.compile(r"^(`{3,}+|~{3,}+).*\n(?:.*\n)*?\1$|(?:^>.*\n?)+", re.MULTILINE)


class Level(NamedTuple):
    content: int  # the column at which the item's own text starts
    ordered: bool


def normalise(text: str, quotes: bool = True) -> str:
    lines = scan(text).lines
    out: list[str] = []
    levels: list[Level] = []
    previous, fence_indent, closer = "blank", 0, ""

    def emit(content: str, depth: int, gap: bool) -> None:
        if gap and out and out[-1]:
            out.append("")
        out.append("    " * depth + content)

    for index, line in enumerate(lines):
        source = (line.raw if line.fenced else line.prose).expandtabs(4)
        content = source.lstrip(" ")
        indent = len(source) - len(content)
        if closer:
            last = not lines[index + 1 : index + 2] or not lines[index + 1].fenced
            ends = content.startswith(closer) and not content.strip(f"{closer[0]} ")
            if ends and (last or indent < fence_indent + 4):
                emit(closer, len(levels), False)
                closer, previous = "", "block"
            else:
                emit(source[min(indent, fence_indent) :], len(levels), False)
            continue
        if not content:
            out.append("")
            previous = "blank"
            continue
        inside = sum(indent >= level.content for level in levels)
        relative = indent - (levels[inside - 1].content if inside else 0)
        item = None if RULE.match(content) else ITEM.match(content)
        ordered = bool(item and item[1][0].isdigit())
        in_text = previous == "text" and inside == len(levels)
        if item and in_text and (not content[item.end() :] or (ordered and int(item[1][:-1]) != 1)):
            item = None  # only a list that starts at 1 may interrupt a paragraph
        if relative >= 4 and not line.fenced:
            if previous == "text":
                emit(content, len(levels), False)
            else:
                del levels[inside:]
                emit(" " * relative + content, inside, previous != "code")
                previous = "code"
            continue
        if item:
            sibling = inside < len(levels) and levels[inside].ordered == ordered
            del levels[inside:]
            levels.append(Level(indent + max(item.end(), len(item[1]) + 1), ordered))
            marker, content = f"{item[1][:-1]}. " if ordered else "- ", content[item.end() :]
            # A blank line before every item is the one spelling that always parses.
            emit(marker + ("" if line.fenced else content), inside, not sibling or bool(out))
            previous, indent, inside = "text", levels[-1].content, len(levels)
            if not line.fenced:
                continue
        following = lines[index + 1].prose.strip() if index + 1 < len(lines) else ""
        if line.fenced:
            closer, fence_indent = content[: len(content) - len(content.lstrip(content[0]))], indent
            language = re.match(r"[\w+#.-]*", content[len(closer) :].strip())
            kind, content = "block", closer + (language[0] if language else "")
        elif in_text and re.fullmatch(r"-+|=+", content):
            emit(content, len(levels), False)
            previous = "block"
            continue
        elif HEADING.match(content) or RULE.match(content):
            kind = "block"
        elif content[0] == ">":
            kind = "quote"
        elif previous == "table" or ("|" in content and TABLE_RULE.match(following)):
            kind = "table"
        else:
            kind = "text"
        lazy = kind == "text" and previous in ("text", "quote")
        if not lazy:
            del levels[inside:]
        emit(content, len(levels), not lazy and (kind != previous or kind == "block"))
        previous = previous if lazy else kind
    if closer:
        emit(closer, len(levels), False)
    return QUOTE.sub(requote, "\n".join(out)) if quotes else "\n".join(out)


def requote(quote: re.Match[str]) -> str:
    """The inside of a quotation needs the same care. A fence is matched only to skip it."""
    if quote[1]:
        return quote[0]
    inside = normalise(re.sub(r"(?m)^> ?", "", quote[0]).rstrip("\n"), quotes=False)
    return "".join(f"> {line}\n" for line in inside.split("\n"))
