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


def safe(text: object) -> str:
    return re.sub(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", str(text).replace("\r\n", "\n")
    )


def cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    return "" if value is None else " ".join(safe(value).split())


def show(options: Options, record: Any, *fields: str, text: str | None = None) -> None:
    """Print `text`, or the named fields that have a value; with --json, the whole record."""
    if options.json:
        print(json.dumps(record, indent=2))
    elif text is not None:
        print(safe(text))
    else:
        for name in fields or record:
            if value := cell(record.get(name)):
                print(f"{name}: {value}")


def show_table(options: Options, items: Iterable[Json], *columns: str, empty: str) -> None:
    items = list(items)
    rows = [[c.upper() for c in columns], *([cell(item.get(c)) for c in columns] for item in items)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    show(options, {"items": items}, text="\n".join(lines) if items else empty)


def show_problem(options: Options, problem: Problem) -> None:
    if options.json:
        show(options, problem.as_json())
    print(f"fleet: {safe(problem.detail)} ({problem.code})", file=sys.stderr)


def read_input(name: str) -> bytes:
    return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
