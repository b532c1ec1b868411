"""Lines of a document, with code fences and HTML comments told apart from prose."""

import re
from typing import NamedTuple

from fleet.errors import Problem

FENCE = re.compile(r"([ \t]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]+)?)(`{3,}+(?=[^`]*$)|~{3,})(.*)")
HEADING = re.compile(r" {0,3}(#{1,6})[ \t\u3000\xa0]+(.*)")
ITEM = re.compile(r"([ \t]*)([-*+]|\d{1,9}[.)])(?:[ \t]+|$)(.*)")
CODE_OR_COMMENT = re.compile(r"`[^`]*`|<!--")
NESTING = re.compile(r"(?:[ \t]{0,8}(?:>|[-*+][ \t]|\d{1,9}[.)][ \t])){33}(?![-* \t]*$)")
DEEPEST_INDENT = 160
COMMENT_START = "<!--"
COMMENT_END = "-->"


class Line(NamedTuple):
    number: int
    raw: str
    prose: str  # without comments; empty inside a fence
    fenced: bool
    is_fence_mark: bool = False  # it opens or closes one

    @property
    def visible(self) -> str:
        """What a reader sees of it: code or prose, but no comment."""
        return self.raw if self.fenced else self.prose


class Scan(NamedTuple):
    lines: list[Line]
    unclosed: str  # the mark that would close a fence or comment still open at the end
    opened_at: int


def decode(content: bytes, what: str = "The document") -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        detail = f"{what} is not UTF-8 (byte {error.start}). Save it as UTF-8."
        raise Problem("not-utf-8", detail) from error
    if "\0" in text:
        raise Problem("not-utf-8", f"{what} holds NUL bytes, as UTF-16 does. Save it as UTF-8.")
    return with_unix_newlines(text)


def with_unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def indentation(text: str) -> int:
    return len(text) - len(text.lstrip())


def scan(text: str, first: int = 1) -> Scan:
    lines: list[Line] = []
    fence_mark = ""
    fence_indent = 0
    in_comment = False
    opened_at = 0
    for number, raw in enumerate(text.split("\n"), first):
        if fence_mark:
            bare = raw.strip()
            closes_it = bare.startswith(fence_mark) and not bare.strip(fence_mark[0])
            if closes_it and indentation(raw) < fence_indent + 4:
                fence_mark = ""
            lines.append(Line(number, raw, "", fenced=True, is_fence_mark=not fence_mark))
        elif not in_comment and ("```" in raw or "~~~" in raw) and (fence := FENCE.match(raw)):
            fence_mark = fence[2]
            fence_indent = len(fence[1])
            opened_at = number
            lines.append(Line(number, raw, "", fenced=True, is_fence_mark=True))
        else:
            prose, ends_in_comment = without_comments(raw, in_comment)
            if ends_in_comment and not in_comment:
                opened_at = number
            in_comment = ends_in_comment
            lines.append(Line(number, raw, prose.rstrip(), fenced=False))
    return Scan(lines, COMMENT_END if in_comment else fence_mark, opened_at)


def without_comments(raw: str, commented: bool) -> tuple[str, bool]:
    """The line's prose, and whether it ends inside a comment. `commented` says it starts in one."""
    if not commented and COMMENT_START not in raw:
        return raw, False
    kept: list[str] = []
    position = 0
    while True:
        if commented:
            end = raw.find(COMMENT_END, position)
            if end < 0:
                return "".join(kept), True
            position = end + len(COMMENT_END)
        marks = CODE_OR_COMMENT.finditer(raw, position)
        opening = next((mark for mark in marks if mark[0] == COMMENT_START), None)
        # As in CommonMark, only a comment that starts its line may run on to later ones.
        runs_on = opening and raw.find(COMMENT_END, opening.end()) < 0
        if not opening or (runs_on and opening.start() != indentation(raw)):
            return "".join([*kept, raw[position:]]), False
        kept.append(raw[position : opening.start()])
        position = opening.end()
        commented = True


def refuse_deep_nesting(lines: list[Line]) -> None:
    for line in lines:
        item = ITEM.match(line.prose)
        if NESTING.match(line.prose) or (item and len(item[1]) > DEEPEST_INDENT):
            detail = f"Line {line.number} nests lists or quotes too deeply. Flatten it."
            raise Problem("nested-too-deep", detail)


def list_items(lines: list[Line]) -> list[tuple[str, str]]:
    """The outermost list items, as (marker, text), with their indented lines joined on."""
    items: list[tuple[str, list[str]]] = []
    open_item: list[str] = []  # the lines of the item that is being read
    column = 0  # where its text starts
    for line in lines:
        text = line.visible.expandtabs(4)
        indent = indentation(text)
        item = None if line.fenced else ITEM.match(text)
        if open_item and (indent >= column or not text):
            open_item.append(text[min(indent, column) :])
        elif item:
            open_item = [item[3]]
            column = indent + 2
            items.append((item[2], open_item))
        elif open_item and open_item[-1] and not line.fenced and not HEADING.match(text):
            open_item.append(text)  # a wrapped line that was not indented
        else:
            open_item = []
    return [(marker, "\n".join(parts).strip()) for marker, parts in items]
