"""A document as a tree of blocks, as a CommonMark reader sees it. Comments are left out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache, cached_property
from typing import TYPE_CHECKING

from fleet.text import inline
from fleet.text.cost import too_tangled
from fleet.text.lines import indentation, scan, with_unix_newlines

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

ITEM_MARK = re.compile(r" *(?:[-*+]|\d+[.)])(?: {1,4}(?! )| |$)")
QUOTE_MARK = re.compile(r"^ *> ?")


class Kind(StrEnum):
    PARAGRAPH = "paragraph"
    HEADING = "heading"
    LIST = "list"  # of items
    ITEM = "item"
    QUOTE = "quote"
    CODE = "code"
    RULE = "rule"
    TABLE = "table"  # of rows, the header first
    ROW = "row"  # of cells
    CELL = "cell"


KINDS = {
    "p": Kind.PARAGRAPH,
    **{f"h{level}": Kind.HEADING for level in range(1, 7)},
    "ul": Kind.LIST,
    "ol": Kind.LIST,
    "li": Kind.ITEM,
    "blockquote": Kind.QUOTE,
    "code": Kind.CODE,
    "hr": Kind.RULE,
    "table": Kind.TABLE,
    "tr": Kind.ROW,
    "th": Kind.CELL,
    "td": Kind.CELL,
}


@dataclass
class Block:
    kind: Kind
    lines: list[str]  # as written, less the marks of the items and quotes that it is, or is in
    start: int = 0  # the index of its first line in the document
    level: int = 0  # of a heading
    ordered: bool = False  # a numbered list, or an item of one
    content: str = ""  # the Markdown inside a paragraph, heading or cell; the text of code
    children: list["Block"] = field(default_factory=list)

    @property
    def end(self) -> int:
        return self.start + len(self.lines)

    @property
    def source(self) -> str:
        """Markdown that stands alone."""
        if self.kind is Kind.CELL:
            return self.content
        return "\n".join(self.lines).strip("\n")

    @cached_property
    def spans(self) -> list[inline.Span]:
        """Its words, code and links, with those of every block inside it."""
        if self.kind is Kind.CODE:
            return [inline.Span(self.content)]
        if self.content:
            return inline.spans(self.content)
        gap = inline.Span("\n")
        return [span for child in self.children for span in (*child.spans, gap)]

    @property
    def text(self) -> str:
        """What a reader reads, on one line."""
        return " ".join("".join(span.text for span in self.spans).split())

    def walk(self) -> Iterator["Block"]:
        """Itself and every block inside it, in the order written."""
        yield self
        for child in self.children:
            yield from child.walk()


@cache
def reader() -> "MarkdownIt":
    """A paragraph's inside is read only when it is asked for, and knows no link definitions."""
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default").disable(["inline", "text_join", "reference"])


def blocks(markdown: str) -> list[Block]:
    """Markup that is out of all proportion to its text is taken for one paragraph."""
    lines = [line.visible.expandtabs(4) for line in scan(with_unix_newlines(markdown)).lines]
    text = "\n".join(lines)
    if too_tangled(text):
        return [Block(Kind.PARAGRAPH, lines, content=text)]

    document = Block(Kind.QUOTE, lines)
    open_blocks = [document]
    for token in reader().parse(text):
        parent = open_blocks[-1]
        if token.type == "inline":
            parent.content = token.content
        elif token.tag not in KINDS:
            continue
        elif token.nesting < 0:
            open_blocks.pop()
        else:
            block = opened_by(token, parent)
            parent.children.append(block)
            if token.nesting > 0:
                open_blocks.append(block)
    return document.children


def opened_by(token: "Token", parent: Block) -> Block:
    kind = KINDS[token.tag]
    start, end = token.map or (parent.start, parent.end)
    lines = parent.lines[start - parent.start : end - parent.start]
    block = Block(kind, lines, start, content=token.content)
    if kind is Kind.HEADING:
        block.level = int(token.tag.removeprefix("h"))
    elif kind is Kind.LIST:
        block.ordered = token.tag == "ol"
    elif kind is Kind.ITEM:
        block.ordered = parent.ordered
        first, *rest = lines
        mark = ITEM_MARK.match(first)
        width = mark.end() if mark else 0
        block.lines = [first[width:], *(line[min(width, indentation(line)) :] for line in rest)]
    elif kind is Kind.QUOTE:
        block.lines = [QUOTE_MARK.sub("", line) for line in lines]
    return block


def plain(markdown: str) -> str:
    """Text without its Markdown marks, on one line."""
    return " ".join(filter(None, (block.text for block in blocks(markdown))))
