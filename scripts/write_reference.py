"""Write the client's `operations.json` and docs/reference/commands.md, from what the code declares.

With --check, only exit 1 if either is out of date.
"""

import argparse
import asyncio
import inspect
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from enum import EnumType
from pathlib import Path
from typing import get_args

import django
from django.conf import settings

from fleet.client.declared import CATALOGUE, TYPES

Row = tuple[str, ...]
ROOT = Path(__file__).parent.parent
SETTINGS = ROOT / "fleet/config/settings.py"
TAKEN = ("json", "help", "version", "run", "operation", "passed_on")  # by every command
PAGE = """\
# Commands, tools, routes and settings

This page is generated: `python scripts/write_reference.py`.
[Errors](errors.md) lists what a command or a route can refuse with.

## Commands

Each has `--help`. Times are relative and figures rounded; `--json` gives them exactly. A command that
finds its work already done says so: it is refused, or exits 0 with "Nothing changed."

[Access](access.md#who-a-command-runs-as) says who a command runs as.

{commands}

## MCP tools

[Connect by MCP](../how-to/mcp-and-curl.md#with-mcp) says how to register them.

{tools}

## Routes

They are under `/api/v1`. [The API](api.md) has what they share. Each also checks whose record it is.

{routes}

## Settings

Each comes from the environment, or [is kept](../how-to/settings.md). Numbers are whole and not negative. A bad number or URL is refused at
the start, in a line that names the variable.

{settings}
"""


def table(columns: Row, rows: Iterable[Row]) -> str:
    lines = [columns, ("---",) * len(columns), *rows]
    escaped = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in escaped)


def first_paragraph(text: str | None) -> str:
    return " ".join(inspect.cleandoc(text or "").partition("\n\n")[0].split())


def in_code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def input_of(given, door, named):
    """An `Input` of `fleet/client/declared.py`, less the fields that have their defaults."""
    from fleet.web.declaring import REQUIRED, Hint, Offer

    found = {"name": given.name, "place": given.place}
    default = door.fixed.get(given.name, None if given.default is REQUIRED else given.default)
    if default is not None:
        found["default"] = default
    if given.name in door.fixed or given.name in door.without.split():
        return found
    called = door.renamed.get(given.name, given.name)
    word = named.get(called, "")
    choices = list(given.type) if isinstance(given.type, EnumType) else get_args(given.type)
    choices = next((note.choices for note in given.notes if isinstance(note, Offer)), choices)
    if not all(isinstance(each, str) for each in choices) or not (
        choices or given.type in TYPES.values()
    ):
        raise SystemExit(f"{door.usage} cannot take {given.name}. List it in `without`.")
    if called in TAKEN:
        raise SystemExit(f"{door.usage} cannot have an input called {called}. Have it `renamed`.")
    offered = {
        "called": called,
        "type": given.type.__name__ if given.type in (int, float, bool) else "",
        "is_list": given.is_list,
        "choices": choices,
        "required": word[0] != "[" if word else given.default is REQUIRED,
        "position": word if word.isupper() else "",
        "hint": next((note.name.lower() for note in given.notes if isinstance(note, Hint)), ""),
        "help": given.help,
    }
    return found | {key: value for key, value in offered.items() if value}


def door_of(operation, door, is_tool):
    """A command or a tool: the heading of a `Declared`, and its inputs."""
    from fleet.web.api import Page

    words = door.usage.split()
    name = [word for word in words if word[0].islower()]
    named = {word.strip("[].-").lower().replace("-", "_"): word for word in words[len(name) :]}
    printing = {key: getattr(door, key, "") for key in ("says", "fields", "columns", "empty")}
    inputs = [input_of(given, door, named) for given in operation.inputs()]
    ranks = {called: rank for rank, called in enumerate(named)}
    inputs.sort(key=lambda each: ranks.get(each.get("called"), len(ranks)))
    if door.limit:
        inputs.append({"name": "limit", "place": "query", "default": door.limit})
    if door.limit and is_tool:
        inputs.append(
            {"name": "page", "place": "query", "default": 1, "called": "page", "type": "int"}
        )

    printed = re.findall(r"{(\w+)", door.says)
    printed += re.findall(r"[a-z_]\w*", f"{printing['fields']} {printing['columns']}")
    unknown = {*door.without.split(), *door.fixed, *door.renamed} - {
        each["name"] for each in inputs
    }
    unknown |= named.keys() - {each.get("called") for each in inputs}
    unknown |= set(printed) - field_names(operation.result)
    if unknown:
        raise SystemExit(
            f"{door.usage} names what its operation lacks: {', '.join(sorted(unknown))}"
        )

    heading = {
        "name": " ".join(name),
        "help": door.help or inspect.cleandoc(operation.function.__doc__ or ""),
        "method": operation.method,
        "path": operation.path,
        "has_pages": operation.gives(Page) and not door.limit,
        "for_leads": is_tool and (door.for_leads or "agent" not in operation.allow.roles),
        **printing,
    }
    return {key: value for key, value in heading.items() if value}, inputs


def field_names(result):
    """Of a result, and of its items if it is a list."""
    if not hasattr(result, "model_fields"):  # a dataclass, a NamedTuple or a TypedDict
        return set(getattr(result, "__annotations__", ()))
    fields = result.model_fields
    items = get_args(fields["items"].annotation) if "items" in fields else ()
    kinds = [kind for item in items for kind in get_args(item) or [item]]
    return set(fields).union(*map(field_names, kinds))


def catalogue() -> str:
    """A line for each input, so that a change to it can be read."""
    sections = []
    for kind in ("command", "tool"):
        doors = [
            door_of(each, door, kind == "tool")
            for each in operations()
            for door in each.doors
            if type(door).__name__ == kind
        ]
        entries = []
        for heading, inputs in sorted(doors, key=lambda door: door[0]["name"]):
            lines = ",".join(f"\n  {json.dumps(each)}" for each in inputs)
            entries.append(f'{json.dumps(heading)[:-1]}, "inputs": [{lines}]}}')
        sections.append(f'"{kind}s": [\n' + ",\n".join(entries) + "\n]")
    return "{" + ",\n".join(sections) + "}\n"


def operations():
    from fleet.config.urls import OPERATIONS
    from fleet.web.declaring import operations_in

    return [each for module in OPERATIONS for each in operations_in(module)]


def commands() -> Iterator[Row]:
    from fleet.client import parser

    parser.build()
    for name, command in sorted(parser.COMMANDS.items()):
        alone = argparse.ArgumentParser(f"fleet {name}", add_help=False)
        for names, options in command.arguments:
            parser.add_argument(alone, *names, **options)
        usage = " ".join(alone.format_usage().split()[1:])
        yield f"`{usage}`", first_paragraph(command.help)


def tools() -> Iterator[Row]:
    from fleet.client import mcp

    for tool in sorted(
        asyncio.run(mcp.MCPServer.list_tools(mcp.server)), key=lambda tool: tool.name
    ):
        takes = in_code(tool.input_schema["properties"])
        who = "leads" if tool.name in mcp.FOR_LEADS else "all"
        yield f"`{tool.name}`", who, takes, first_paragraph(tool.description)


def routes() -> Iterator[Row]:
    for each in sorted(operations(), key=lambda each: (each.path, each.method)):
        who = [*each.allow.roles, "lead"] if each.allow.leads else each.allow.roles
        takes = [
            name
            for given in each.inputs()
            if given.place != "path"
            for name in (given.type.model_fields if given.name == "body" else [given.name])
        ]
        title = each.function.__name__.replace("_", " ").capitalize()
        does = first_paragraph(each.function.__doc__) or f"{title}."
        yield f"`{each.method} {each.path}`", ", ".join(who), in_code(takes), does


def documented_settings() -> Iterator[Row]:
    """A setting's meaning is the `#:` comment above it."""
    for comment, name in re.findall(r"((?:^#: .*\n)+)(\w+) =", SETTINGS.read_text(), re.MULTILINE):
        value = getattr(settings, name)
        default = f"{value:,}" if isinstance(value, int) else ""
        yield f"`{name}`", default, " ".join(comment.replace("#:", "").split())


def page() -> str:
    return PAGE.format(
        commands=table(("Command", "Does"), commands()),
        tools=table(("Tool", "For", "Takes", "Does"), tools()),
        routes=table(("Route", "For", "Takes", "Does"), routes()),
        settings=table(("Variable", "Default", "Meaning"), documented_settings()),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.clear()  # so that each setting has its default
        os.environ.update(FLEET_HOME=home, DJANGO_SETTINGS_MODULE="fleet.config.settings")
        django.setup()
        for path, write in {
            CATALOGUE: catalogue,
            ROOT / "docs/reference/commands.md": page,
        }.items():
            text = write()  # the page needs the catalogue as it is now
            if "--check" not in sys.argv:
                path.write_text(text)
            elif path.read_text() != text:
                raise SystemExit(f"{path.name} is out of date: python scripts/write_reference.py")
