"""A file's hunks as rows of a page. A long file comes in pieces, each when it is scrolled to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, islice
from math import ceil
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from fleet.repo.lines import HUNK
from fleet.text import UNSAFE_TO_SHOW
from handoffs.models import FileDiff

PIECE_ROWS = 200
ROWS_AT_FIRST = 200  # over all files
LONGEST_LINE = 2000
# A lexer may take more than linear time over one token.
LONGEST_LEXED_LINE, MOST_LEXED = 400, 16_000
KINDS = {"+": "add", "-": "del", " ": "same", "@": "hunk"}
CLASSES = {  # by Pygments' kinds of token, each with those below it
    "c": ["Comment"],
    "s": ["Literal.String"],
    "n": ["Literal.Number", "Name.Builtin"],
    "k": ["Keyword", "Operator.Word", "Name.Tag"],
    "f": ["Name.Function", "Name.Class", "Name.Decorator", "Generic.Heading"],
}


@dataclass
class Row:
    kind: str  # one of `KINDS`, or "remark"
    text: str
    hunk: int
    old: int | None = None
    new: int | None = None
    code: str = ""  # as HTML


class Piece(NamedTuple):
    number: int
    size: int
    rows: list[Row]  # empty until it is asked for


def rows_of(patch: str) -> Iterator[Row]:
    """A carriage return shows only where some lines have one and some do not."""
    lines = patch.split("\n")[:-1]
    is_dos = all(line.endswith("\r") for line in lines if line.startswith(("+", "-", " ")))
    old = new = hunk = 0
    for line in lines:
        kind = KINDS.get(line[:1], "remark")
        if start := HUNK.match(line):
            old, new, hunk = int(start[1]), int(start[3]), hunk + 1
        if kind in ("hunk", "remark"):
            yield Row(kind, line.removeprefix("\\ "), hunk)
            continue
        text = line[1:-1] if is_dos else line[1:]
        yield Row(kind, text, hunk, None if kind == "add" else old, None if kind == "del" else new)
        old, new = old + (kind != "add"), new + (kind != "del")


def shown(text: str) -> str:
    if len(text) > LONGEST_LINE:
        text = f"{text[:LONGEST_LINE]}… ({len(text) - LONGEST_LINE:,} more characters)"
    return re.sub(UNSAFE_TO_SHOW, "\ufffd", text.replace("\r", "␍"))


@lru_cache(maxsize=256)
def lexer_for(name: str) -> Any:
    from pygments.lexers import find_lexer_class_for_filename  # an idle service does without

    kind = find_lexer_class_for_filename(name)
    return kind() if kind else None


@lru_cache(maxsize=256)
def class_of(token: Any) -> str:
    lineage = {".".join(each) for each in token.split()}
    return next((name for name, kinds in CLASSES.items() if lineage.intersection(kinds)), "")


def coloured(lines: list[str], lexer: Any) -> list[SafeString]:
    text = "\n".join([*lines, ""])
    tokens = []
    if lexer and len(text) <= MOST_LEXED and max(map(len, lines), default=0) <= LONGEST_LEXED_LINE:
        tokens = [(class_of(kind), part) for _, kind, part in lexer.get_tokens_unprocessed(text)]
    if "".join(part for _, part in tokens) != text:
        tokens = [("", text)]
    html = "".join(
        "\n".join(
            f'<span class="{name}">{escape(each)}</span>' if name and each else escape(each)
            for each in part.split("\n")
        )
        for name, part in tokens
    )
    return [mark_safe(line) for line in html.split("\n")[:-1]]


def piece_of(file: FileDiff, number: int) -> list[Row]:
    rows = list(islice(rows_of(file.patch), number * PIECE_ROWS, (number + 1) * PIECE_ROWS))
    path = PurePosixPath(file.name)
    lexer = lexer_for(f"file{path.suffix}" if path.suffix else path.name)
    for _, group in groupby(rows, lambda row: row.hunk):
        hunk = list(group)
        for kind in ("del", "add"):  # each side is a text of its own
            side = [row for row in hunk if row.kind in (kind, "same")]
            for row, code in zip(side, coloured([shown(r.text) for r in side], lexer), strict=True):
                row.code = code
    for row in rows:
        row.code = row.code or shown(row.text)
    return rows


def in_pieces(files: list[FileDiff]) -> Iterator[tuple[FileDiff, list[Piece]]]:
    room = ROWS_AT_FIRST
    for file in files:
        count, pieces = file.patch.count("\n"), []
        for number in range(ceil(count / PIECE_ROWS)):
            size = min(PIECE_ROWS, count - number * PIECE_ROWS)
            pieces.append(Piece(number, size, piece_of(file, number) if room > 0 else []))
            room -= size
        yield file, pieces
