"""Print docs/reference.md, from the commands, tools, routes and settings that the code has."""

import argparse
import asyncio
import inspect
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import django
from django.conf import settings

from fleet.client import mcp, parser

Row = tuple[str, ...]
SETTINGS = Path(__file__).parent.parent / "fleet/config/settings.py"
PAGE = """\
# Reference

This page is generated: `python scripts/write_reference.py > docs/reference.md`.
[Errors](errors.md) lists what a command or a route can refuse with.

## Commands

Each has `--help`. Times are relative and figures rounded; `--json` gives them exactly. A command that
finds its work already done says so: it is refused, or exits 0 with "Nothing changed."

The command speaks as the bound agent that it runs under. Otherwise it uses `FLEET_URL` and
`FLEET_TOKEN`, or else what `fleet up` left in `FLEET_HOME`.

{commands}

## MCP tools

[Agents](agents.md#with-mcp) says how to register them.

{tools}

## Routes

They lie under `/api/v1`. [The API](api.md) has what they share. Each also checks whose record it is.

{routes}

## Settings

All come from the environment. Numbers are whole and not negative. A bad number or URL is refused at
the start, in a line that names the variable.

{settings}"""


def table(columns: Row, rows: Iterable[Row]) -> str:
    lines = [columns, ("---",) * len(columns), *rows]
    escaped = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in escaped)


def first_paragraph(text: str | None) -> str:
    return " ".join(inspect.cleandoc(text or "").partition("\n\n")[0].split())


def in_code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def commands() -> Iterator[Row]:
    parser.build()
    for command in sorted(parser.COMMANDS, key=lambda each: each.name):
        alone = argparse.ArgumentParser(f"fleet {command.name}", add_help=False)
        for names, options in command.arguments:
            parser.add_argument(alone, *names, **options)
        usage = " ".join(alone.format_usage().split()[1:])
        yield f"`{usage}`", first_paragraph(command.run.__doc__)


def tools() -> Iterator[Row]:
    for tool in asyncio.run(mcp.server.list_tools()):
        takes = in_code(tool.input_schema["properties"])
        yield f"`{tool.name}`", takes, first_paragraph(tool.description)


def routes() -> Iterator[Row]:
    from fleet.config.urls import api

    document = api.get_openapi_schema(path_prefix="/")
    guards = dict(guards_of(api))
    for path, operations in sorted(document["paths"].items()):
        for method, operation in operations.items():
            guard = guards[operation["operationId"]]
            who = [*guard.roles, "lead"] if guard.leads else guard.roles
            takes = in_code(inputs(operation, document["components"]["schemas"]))
            does = f"{operation['summary'].capitalize()}. {operation.get('description', '')}"
            yield f"`{method.upper()} {path}`", ", ".join(who), takes, first_paragraph(does)


def guards_of(api: Any) -> Iterator[tuple[str, Any]]:
    for router in api._get_bound_routers():
        for view in router.path_operations.values():
            for operation in view.operations:
                yield api.get_openapi_operation_id(operation), operation.auth_callbacks[0]


def inputs(operation: dict[str, Any], schemas: dict[str, Any]) -> Iterator[str]:
    for parameter in operation["parameters"]:
        if parameter["in"] == "query" and parameter["name"] not in ("page", "limit"):
            yield parameter["name"]
    for content in operation.get("requestBody", {}).get("content", {}).values():
        name = content["schema"].get("$ref", "").rpartition("/")[2]
        yield from schemas.get(name, {}).get("properties", {})


def documented_settings() -> Iterator[Row]:
    """A setting's meaning is the `#:` comment above it."""
    for comment, name in re.findall(r"((?:^#: .*\n)+)(\w+) =", SETTINGS.read_text(), re.MULTILINE):
        value = getattr(settings, name)
        default = f"{value:,}" if isinstance(value, int) else ""
        yield f"`{name}`", default, " ".join(comment.replace("#:", "").split())


def page() -> str:
    return PAGE.format(
        commands=table(("Command", "Does"), commands()),
        tools=table(("Tool", "Takes", "Does"), tools()),
        routes=table(("Route", "For", "Takes", "Does"), routes()),
        settings=table(("Variable", "Default", "Meaning"), documented_settings()),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.clear()  # so that each setting has its default
        os.environ.update(FLEET_HOME=home, DJANGO_SETTINGS_MODULE="fleet.config.settings")
        django.setup()
        print(page())
