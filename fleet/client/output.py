"""Printing records, for people or as JSON. Nobody's text reaches the terminal as control codes."""

import json
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fleet.client.parser import Options
from fleet.errors import Problem

Json = dict[str, Any]
UNPRINTABLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]"


def safe(text: object) -> str:
    return re.sub(UNPRINTABLE, "\ufffd", str(text).replace("\r\n", "\n"))


def cell(value: object) -> str:
    """A value on one line."""
    if value is None:
        return ""
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    return " ".join(safe(value).split())


def show(options: Options, record: Any, *fields: str, text: str | None = None) -> None:
    """Print `text`, or the named fields that have a value; with --json, the whole record."""
    if options.json:
        print(json.dumps(record, indent=2))
    elif text is not None:
        print(safe(text))
    else:
        for name in fields or record:
            value = cell(record.get(name))
            if value:
                print(f"{name}: {value}")


def table(items: list[Json], columns: tuple[str, ...]) -> str:
    rows = [[column.upper() for column in columns]]
    for item in items:
        rows.append([cell(item.get(column)) for column in columns])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(lines)


def show_table(options: Options, items: Iterable[Json], *columns: str, empty: str) -> None:
    items = list(items)
    show(options, {"items": items}, text=table(items, columns) if items else empty)


def show_problem(options: Options, problem: Problem) -> None:
    if options.json:
        show(options, problem.as_json())
    print(f"fleet: {safe(problem.detail)} ({problem.code})", file=sys.stderr)


def require_secret(record: Json, name: str, mend: str) -> None:
    """The reply to a repeated request comes from the database, which stores no token or link."""
    if not record[name]:
        detail = f"It was done, but the answer with the {name} was lost. For a new one: {mend}"
        raise Problem("secret-lost", detail, 409)


def read_input(name: str) -> bytes:
    return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
