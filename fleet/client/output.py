"""Printing records, for people or as JSON. Nobody's text reaches the terminal as control codes."""

import argparse
import json
import re
import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fleet.client.http import Json
from fleet.errors import Problem
from fleet.text import inert, one_line
from fleet.text.moments import span

Options = argparse.Namespace
TIME_FIELD = r"(\w+_)?at|since|captured|last_login"
TIMESTAMP = r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)"
JUST_NOW_SECONDS = 5  # either way, since the server has a clock of its own


def cell(value: object) -> str:
    """A value on one line."""
    if value is None:
        return ""
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return one_line(str(value), sys.maxsize)


def shortened(text: str, most: int = 100) -> str:
    return one_line(cell(text), most)


def seconds_since(timestamp: str) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(timestamp)).total_seconds()


def ago(timestamp: str | None) -> str:
    """A time that the API gave, as `3 min ago` or `in 2 h`."""
    if not timestamp:
        return ""
    seconds = seconds_since(timestamp)
    if abs(seconds) < JUST_NOW_SECONDS:
        return "just now"
    return f"{span(seconds)} ago" if seconds > 0 else f"in {span(-seconds)}"


def local_time(timestamp: str) -> str:
    """For a history, whose steps lie too close together for `ago`."""
    return f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M:%S}"


def history_line(at: str, what: str, text: str, by: str) -> str:
    line = f"  {local_time(at)}  {what}  {cell(text)}".rstrip()
    return f"{line} (by {by})" if by else line


def field(record: Json, name: str) -> str:
    """A field as people read it: a time is relative, and a percentage is whole."""
    value = record.get(name)
    if re.fullmatch(TIME_FIELD, name) and re.fullmatch(TIMESTAMP, str(value)):
        return ago(value)
    if name.endswith("percent") and isinstance(value, int | float):
        return f"{value:.0f}%"
    return cell(value)


def label(name: str) -> str:
    """A field's name, less what its value already shows."""
    return re.sub(r"_(at|percent)$", "", name)


def field_lines(record: Json, *names: str) -> list[str]:
    """A line for each of the named fields that has a value."""
    values = {name: field(record, name) for name in names or record}
    return [f"{label(name)}: {value}" for name, value in values.items() if value]


def show(options: Options, record: Any, *fields: str, text: str | None = None) -> None:
    """Print `text`, or the named fields that have a value; with --json, the whole record."""
    if options.json:
        print(json.dumps(record, indent=2))
    elif text is not None:
        print(inert(text))
    else:
        for line in field_lines(record, *fields):
            print(line)


def show_notes(options: Options, notes: list[str], otherwise: str = "") -> None:
    show(options, {"notes": notes}, text="\n".join(notes) or otherwise)


def table(items: list[Json], columns: tuple[str, ...]) -> str:
    rows = [[label(column).upper() for column in columns]]
    rows += [[field(item, column) for column in columns] for item in items]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(lines)


def show_table(options: Options, items: Iterable[Json], *columns: str, empty: str) -> None:
    items = list(items)
    show(options, {"items": items}, text=table(items, columns) if items else empty)


def require_secret(record: Json, name: str, mend: str) -> None:
    """The reply to a repeated request comes from the database, which stores no token or link."""
    if not record[name]:
        detail = f"It was done, but the answer with the {name} was lost. For a new one: {mend}"
        raise Problem("secret-lost", detail, 409)


def read_input(name: str) -> bytes:
    return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()


def read_text(name: str, called: str) -> str:
    from fleet.text.lines import decode

    return decode(read_input(name), called)
