"""Rewrites CommonMark's block structure into the stricter spelling that Python-Markdown needs.

It wants four spaces for each level of a list, a blank line before a list, table or fence, and
`1.` rather than `1)`. Agents write none of these reliably.
"""

import re
from enum import Enum, auto
from typing import NamedTuple

from fleet.markup.cost import TooCostly, room_for
from fleet.markup.lines import HEADING, Line, closes_fence, scan

ITEM = re.compile(r"([-*+]|\d{1,9}[.)])( {1,4}(?! )| |$)")
RULE = re.compile(r"([-*_])(?: *\1){2,} *$")
TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ |:-]+$")
UNDERLINE = re.compile(r"-+|=+")
FENCE_AND_LANGUAGE = re.compile(r"(`+|~+)\s*([\w+#.-]*)")
QUOTE = re.compile(r"^(`{3,}+|~{3,}+)[\w+#.-]*\n(?:.*\n)*?\1$|(?:^>.*\n?)+", re.MULTILINE)
CODE_INDENT = 4


class Kind(Enum):
    """What a line is, as far as the next line cares."""

    BLANK = auto()
    TEXT = auto()
    QUOTE = auto()
    TABLE = auto()
    CODE = auto()  # indented, not fenced
    BLOCK = auto()  # a heading, a rule or a fence: nothing runs on from it


class Level(NamedTuple):
    content: int  # the column at which the item's own text starts
    ordered: bool


class Fence(NamedTuple):
    mark: str
    indent: int


def normalise(text: str, quotes: bool = True) -> str:
    lines = scan(text).lines
    writer = Respeller(room_for(text))
    for line, following in zip(lines, [*lines[1:], None], strict=True):
        writer.take(line, following)
    if quotes:
        return QUOTE.sub(requote, writer.finish())
    return writer.finish()


def requote(quote: re.Match[str]) -> str:
    """The inside of a quotation needs the same care. A fence is matched only to skip it."""
    if quote[1]:
        return quote[0]
    unquoted = re.sub(r"(?m)^> ?", "", quote[0]).rstrip("\n")
    return "".join(f"> {line}\n" for line in normalise(unquoted, quotes=False).split("\n"))


class Respeller:
    """Takes a document line by line, and keeps track of the lists and the fence that are open."""

    def __init__(self, room: int) -> None:
        self.room = room  # for the indentation that it adds
        self.written: list[str] = []
        self.levels: list[Level] = []
        self.fence: Fence | None = None
        self.previous = Kind.BLANK

    def take(self, line: Line, following: Line | None) -> None:
        source = line.visible.expandtabs(4)
        content = source.lstrip(" ")
        indent = len(source) - len(content)
        if self.fence:
            self.fenced_line(self.fence, source, indent, following)
        elif not content:
            self.written.append("")
            self.previous = Kind.BLANK
        elif line.fenced:
            self.open_fence(content, indent)
        elif self.indent_in_item(indent) >= CODE_INDENT:
            self.indented_line(content, indent)
        elif item := self.item_at(content, indent):
            self.open_item(item, indent, text=content[item.end() :])
        else:
            self.prose_line(content, indent, following)

    def finish(self) -> str:
        if self.fence:
            self.close_fence(self.fence)
        return "\n".join(self.written)

    def write(self, content: str) -> None:
        indentation = "    " * len(self.levels)
        self.room -= len(indentation)
        if self.room < 0:
            raise TooCostly
        self.written.append(indentation + content)

    def leave_a_gap(self) -> None:
        if self.written and self.written[-1]:
            self.written.append("")

    def depth_at(self, indent: int) -> int:
        """How many of the open items hold a line with this indentation."""
        return sum(indent >= level.content for level in self.levels)

    def indent_in_item(self, indent: int) -> int:
        depth = self.depth_at(indent)
        return indent - self.levels[depth - 1].content if depth else indent

    def close_items_beyond(self, indent: int) -> None:
        del self.levels[self.depth_at(indent) :]

    def is_in_paragraph(self, indent: int) -> bool:
        return self.previous is Kind.TEXT and self.depth_at(indent) == len(self.levels)

    def item_at(self, content: str, indent: int) -> re.Match[str] | None:
        item = ITEM.match(content)
        if not item or RULE.match(content):
            return None
        if self.is_in_paragraph(indent) and not may_interrupt_a_paragraph(item):
            return None
        return item

    def open_item(self, item: re.Match[str], indent: int, text: str) -> None:
        marker = item[1]
        ordered = marker[0].isdigit()
        self.close_items_beyond(indent)
        # A blank line before every item is the one spelling that always parses.
        self.leave_a_gap()
        self.write(f"{marker[:-1]}. {text}" if ordered else f"- {text}")
        self.levels.append(Level(indent + max(item.end(), len(marker) + 1), ordered))
        self.previous = Kind.TEXT

    def open_fence(self, content: str, indent: int) -> None:
        if item := ITEM.match(content):
            self.open_item(item, indent, text="")
            indent = self.levels[-1].content
        opening = FENCE_AND_LANGUAGE.search(content)
        assert opening
        mark, language = opening.groups()
        self.close_items_beyond(indent)
        self.leave_a_gap()
        self.write(mark + language)
        self.fence = Fence(mark, indent)

    def fenced_line(self, fence: Fence, source: str, indent: int, following: Line | None) -> None:
        is_last = not following or not following.fenced
        is_level = indent < fence.indent + CODE_INDENT
        if closes_fence(source, fence.mark) and (is_last or is_level):
            self.close_fence(fence)
        else:
            self.write(source[min(indent, fence.indent) :])

    def close_fence(self, fence: Fence) -> None:
        self.write(fence.mark)
        self.fence = None
        self.previous = Kind.BLOCK

    def indented_line(self, content: str, indent: int) -> None:
        """Code, unless it carries a paragraph on."""
        if self.previous is Kind.TEXT:
            self.write(content)
            return
        self.close_items_beyond(indent)
        if self.previous is not Kind.CODE:
            self.leave_a_gap()
        self.write(" " * self.indent_in_item(indent) + content)
        self.previous = Kind.CODE

    def prose_line(self, content: str, indent: int, following: Line | None) -> None:
        if self.is_in_paragraph(indent) and UNDERLINE.fullmatch(content):
            self.write(content)
            self.previous = Kind.BLOCK
            return
        kind = self.kind_of(content, following)
        if kind is Kind.TEXT and self.previous in (Kind.TEXT, Kind.QUOTE):
            self.write(content)  # it runs on, however it is indented
            return
        self.close_items_beyond(indent)
        if kind is Kind.BLOCK or kind is not self.previous:
            self.leave_a_gap()
        self.write(content)
        self.previous = kind

    def kind_of(self, content: str, following: Line | None) -> Kind:
        if HEADING.match(content) or RULE.match(content):
            return Kind.BLOCK
        if content.startswith(">"):
            return Kind.QUOTE
        heads_a_table = "|" in content and following and TABLE_RULE.match(following.prose.strip())
        if heads_a_table or self.previous is Kind.TABLE:
            return Kind.TABLE
        return Kind.TEXT


def may_interrupt_a_paragraph(item: re.Match[str]) -> bool:
    """Only an item with text may, and in a numbered list only the one numbered 1."""
    marker = item[1]
    has_text = item.end() < len(item.string)
    return has_text and (not marker[0].isdigit() or int(marker[:-1]) == 1)
