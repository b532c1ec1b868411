"""Running a command that an operation declares: its request, and then what it prints."""

import os
from pathlib import Path
from typing import Any

from fleet.client.http import Api, Json
from fleet.client.output import Options, field, field_lines, read_text, shortened, show, table
from fleet.home import host_name


def run(options: Options) -> None:
    report(options, call(options))


def call(
    options: Options, api: Api | None = None, document: bytes | None = None, /, **more: Any
) -> Json:
    """Make the command's request. `more` gives inputs that its arguments do not."""
    given = {}
    for each in options.operation.inputs:
        if not each.called:
            continue
        value = options.passed_on if each.hint == "argv" else getattr(options, each.called)
        if "..." in each.position and not each.is_list:
            value = " ".join(value)
        if each.hint == "host":
            value = value or host_name()
        elif each.hint in ("file", "directory"):
            value = list(map(absolute, value)) if each.is_list else absolute(value)
        elif each.hint == "text" and value == "-":
            value = read_text("-", "The text")
        given[each.called] = value
    found: Json = options.operation.request(api or Api(), given, document, **more)
    return found


def absolute(path: str) -> str:
    """An empty path stays empty, and links are not followed."""
    return path and os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111


def repository_in(typed: str) -> str:
    """A folder is read here, since the server never runs git. It knows what else may be meant."""
    if not typed or not Path(typed).is_dir():
        return typed
    from fleet.repo import git

    return git.repository(Path(typed).resolve())


def report(options: Options, found: Json, text: str | None = None) -> None:
    """Print `text`, or what the operation declares. With --json, the whole result."""
    text = words_for(options, found) if text is None else text
    if options.operation.columns:
        found = {"items": found["items"]}
    show(options, found, text=text if found.get("changed", True) else f"Nothing changed. {text}")


def words_for(options: Options, found: Json) -> str:
    operation = options.operation
    if operation.says:
        times = {
            name: field(found, name) for name in found if name == "since" or name.endswith("_at")
        }
        return str(operation.says.format_map(found | times))
    if not operation.columns:
        return "\n".join(field_lines(found, *operation.fields.split()))
    widths = dict(column.partition(":")[::2] for column in operation.columns.split())
    rows = [
        row | {name: shortened(row[name], int(width)) for name, width in widths.items() if width}
        for row in found["items"]
    ]
    return table(rows, tuple(widths)) if rows else str(operation.empty)
