"""Lines of a document, with code fences and HTML comments told apart from prose."""

import re
from typing import NamedTuple

from fleet.errors import Problem

FENCE = re.compile(r"([ \t]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]+)?)(`{3,}+(?=[^`]*$)|~{3,})(.*)")
HEADING = re.compile(r" {0,3}(#{1,6})[ \t\u3000\xa0]+(.*)")
ITEM = re.compile(r"([ \t]*)([-*+]|\d{1,9}[.)])(?:[ \t]+|$)(.*)")
CODE_OR_COMMENT = re.compile(r"`[^`]*`|<!--")
NESTING = re.compile(r"(?:[ \t]{0,8}(?:>|[-*+][ \t]|\d{1,9}[.)][ \t])){33}(?![-* \t]*$)")
BLOCK_MARK = re.compile(r"(?m)^[ \t]*(?:(?:>[ \t]?)+|#{1,6} |[-*+] |[-*_]{3,}$)")
LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()\s]*\)")
EMPHASIS = re.compile(r"(?<![\w*])[*_]{1,3}(?=[^\s*_])|(?<=[^\s*_])[*_]{1,3}(?![\w*])|~~")
DEEPEST_INDENT = 160


class Line(NamedTuple):
    number: int
    raw: str
    prose: str  # without comments; empty inside a fence
    fenced: bool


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
    return text.replace("\r\n", "\n").replace("\r", "\n")


def scan(text: str, first: int = 1) -> Scan:
    lines: list[Line] = []
    closer, indent, opened_at = "", 0, 0
    for number, raw in enumerate(text.split("\n"), first):
        if closer and closer != "-->":
            mark = raw.strip()
            depth = len(raw) - len(raw.lstrip())
            if mark.startswith(closer) and not mark.strip(closer[0]) and depth < indent + 4:
                closer = ""
            lines.append(Line(number, raw, "", True))
        elif not closer and (fence := FENCE.match(raw)):
            closer, indent, opened_at = fence[2], len(fence[1]), number
            lines.append(Line(number, raw, "", True))
        else:
            prose, commented = without_comments(raw, bool(closer))
            opened_at = number if commented and not closer else opened_at
            closer = "-->" * commented
            lines.append(Line(number, raw, prose.rstrip(), False))
    return Scan(lines, closer, opened_at)


def without_comments(raw: str, commented: bool) -> tuple[str, bool]:
    if not commented and "<!--" not in raw:
        return raw, False
    kept, position = list[str](), 0
    while True:
        if commented:
            if (end := raw.find("-->", position)) < 0:
                return "".join(kept), True
            position, commented = end + 3, False
        opening = (m for m in CODE_OR_COMMENT.finditer(raw, position) if m[0] == "<!--")
        found = next(opening, None)
        # As in CommonMark, only a comment that starts its line may run on to later ones.
        if not found or (raw.find("-->", found.end()) < 0 and raw[: found.start()].strip()):
            return "".join([*kept, raw[position:]]), False
        kept.append(raw[position : found.start()])
        position, commented = found.end(), True


def refuse_deep_nesting(lines: list[Line]) -> None:
    for line in lines:
        item = ITEM.match(line.prose)
        if NESTING.match(line.prose) or (item and len(item[1]) > DEEPEST_INDENT):
            detail = f"Line {line.number} nests lists or quotes too deeply. Flatten it."
            raise Problem("nested-too-deep", detail)


def list_items(lines: list[Line]) -> list[tuple[str, str]]:
    """The outermost list items, as (marker, text), with their indented lines joined on."""
    items: list[tuple[str, list[str]]] = []
    content, inside = 0, False
    for line in lines:
        text = (line.raw if line.fenced else line.prose).expandtabs(4)
        depth = len(text) - len(text.lstrip())
        item = None if line.fenced else ITEM.match(text)
        if item and not (inside and depth >= content):
            items.append((item[2], [item[3]]))
            content, inside = depth + 2, True
        elif inside and (depth >= content or not text):
            items[-1][1].append(text[min(depth, content) :])
        elif inside and items[-1][1][-1] and not line.fenced and not HEADING.match(text):
            items[-1][1].append(text)  # a wrapped line that was not indented
        else:
            inside = False
    return [(marker, "\n".join(parts).strip()) for marker, parts in items]


def plain(markdown: str) -> str:
    """Text without its Markdown marks, on one line."""
    pieces = LINK.sub(r"\1", BLOCK_MARK.sub("", markdown)).split("`")
    pieces[::2] = [EMPHASIS.sub("", f"x{p}x" if p in ("*", "_") else p) for p in pieces[::2]]
    return " ".join("".join(pieces).replace("**", "").split())
