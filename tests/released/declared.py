"""Prints what the installed version declares of its interface, one fact on a line.

The released wheel and today's code both run this file, so it imports nothing of the tests.
"""

import argparse
import asyncio
import json
import os
import runpy
from unittest.mock import patch

import django

SETTINGS = {
    "FLEET_URL": "http://fleet.example:8000",
    "FLEET_PUBLIC_URL": "https://fleet.example",
    "REDIS_URL": "redis://127.0.0.1:6379/3",
    "FLEET_SNAPSHOT_BYTES": "2000000",
    "FLEET_SEND_BYTES": "1000",
    "FLEET_REQUESTS_PER_MINUTE": "7",
    "FLEET_SNAPSHOT_AGE_SECONDS": "7",
    "FLEET_SEND_EXPIRY_SECONDS": "7",
    "FLEET_EVIDENCE_SECONDS": "7",
    "FLEET_HOOK_MILLISECONDS": "7000",
    "FLEET_HANDOFF_STEP_SECONDS": "7",
    "FLEET_WORKER_LOST_SECONDS": "7",
    "FLEET_AUTOPILOT_AT_ONCE": "7",
    "FLEET_RETENTION_DAYS": "7",
    "FLEET_LEAD_PROMPTS_PER_HOUR": "7",
    "FLEET_STALLED_SECONDS": "7",
    "FLEET_RETRY_SECONDS": "7",
    "FLEET_REVIVALS_AN_HOUR": "7",
    "FLEET_ALERT_URLS": "ntfys://a.example/fleet,ntfys://b.example/fleet",
    "FLEET_WEBHOOK_URL": "https://alerts.example/fleet",
    "FLEET_WEBHOOK_SECRET": "shared",
}


def alternatives(schema, document):
    """The plain schemas behind references and unions."""
    if "$ref" in schema:
        target = document
        for key in schema["$ref"].split("/")[1:]:
            target = target[key]
        yield from alternatives(target, document)
    for keyword in ("anyOf", "oneOf", "allOf"):
        for member in schema.get(keyword, []):
            yield from alternatives(member, document)
    yield schema


def fields(name, schema, document):
    """Each value within a schema, as its dotted name and one of its plain schemas."""
    for plain in alternatives(schema, document):
        yield name, plain
        for key, inner in plain.get("properties", {}).items():
            yield from fields(f"{name}.{key}", inner, document)
        if "items" in plain:
            yield from fields(f"{name}[]", plain["items"], document)


def accepted(subject, root, schema, document):
    for name, plain in fields(root, schema, document):
        if "type" in plain:
            yield f"{subject} | takes {name} as {plain['type']}"
        for choice in plain.get("enum", []):
            yield f"{subject} | takes {name} = {json.dumps(choice)}"
        if plain.get("default") is not None:
            yield f"{subject} | defaults {name} to {json.dumps(plain['default'])}"
        for key in plain.get("required", []):
            yield f"{subject} | needs {name}.{key}"


def operation_facts(subject, operation, document):
    yield subject
    for parameter in operation.get("parameters", []):
        name = f"{parameter['in']}.{parameter['name']}"
        yield from accepted(subject, name, parameter["schema"], document)
        if parameter.get("required"):
            yield f"{subject} | needs {name}"
    for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
        yield f"{subject} | takes {media_type}"
        yield from accepted(subject, "body", content["schema"], document)
    for status, response in operation["responses"].items():
        schema = response.get("content", {}).get("application/json", {}).get("schema", {})
        for name, plain in fields(str(status), schema, document):
            if plain.get("type") not in (None, "null"):
                yield f"{subject} | gives {name} as {plain['type']}"


def routes():
    from fleet.config.urls import api

    document = json.loads(json.dumps(api.get_openapi_schema()))
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            subject = f"{method.upper()} {path.removeprefix('/api/v1')}"
            yield from operation_facts(subject, operation, document)


def argument_facts(subject, name, action):
    yield f"{subject} | takes {name}"
    if action.nargs is not None:
        yield f"{subject} | takes {name} with {action.nargs} values"
    for choice in action.choices or []:
        yield f"{subject} | takes {name} = {choice}"
    if action.default:
        yield f"{subject} | defaults {name} to {action.default}"
    if action.required and action.nargs != "*":
        yield f"{subject} | needs {name}"


def command_facts(subject, parser):
    yield subject
    position = 0
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, inner in action.choices.items():
                yield from command_facts(f"{subject} {word}", inner)
        elif isinstance(action, argparse._HelpAction):
            continue
        elif action.option_strings:
            for name in action.option_strings:
                yield from argument_facts(subject, name, action)
        else:
            position += 1
            yield from argument_facts(subject, f"argument {position}", action)


def commands():
    from fleet.client.parser import build

    return command_facts("fleet", build())


def tools():
    from fleet.client.mcp import MCPServer, server

    for tool in asyncio.run(MCPServer.list_tools(server)):
        yield tool.name
        yield from accepted(tool.name, "arguments", tool.input_schema, tool.input_schema)


def loaded(module="fleet.config.settings", **variables):
    with patch.dict(os.environ, variables):
        return runpy.run_module(module)


def settings():
    usual = loaded()
    chosen = loaded(**SETTINGS)
    for name, value in SETTINGS.items():
        yield f"{name} | defaults to {usual[name]!r}"
        yield f"{name} | reads {value} as {chosen[name]!r}"
    yield f"FLEET_HOST | reads far as {loaded(FLEET_HOST='far')['FLEET_HOST']!r}"
    yield f"FLEET_SECRET_KEY | reads key as {loaded(FLEET_SECRET_KEY='key')['SECRET_KEY']!r}"

    database = usual["DATABASES"]["default"]
    yield f"FLEET_HOME | defaults to a folder named {usual['FLEET_HOME'].name}"
    yield f"DATABASE_URL | defaults to {database['NAME'].relative_to(usual['FLEET_HOME'])}"
    url = "postgres://fleet@127.0.0.1/shop"
    database = loaded(DATABASE_URL=url)["DATABASES"]["default"]
    yield f"DATABASE_URL | reads {url} as {database['ENGINE']} {database['NAME']}"

    server = "fleet.config.gunicorn"
    yield f"FLEET_WEB_PROCESSES | defaults to {loaded(server)['workers']}"
    yield f"FLEET_WEB_PROCESSES | reads 7 as {loaded(server, FLEET_WEB_PROCESSES='7')['workers']}"


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "fleet.config.settings"
    django.setup()
    parts = (routes, commands, tools, settings)
    print(json.dumps({part.__name__: list(dict.fromkeys(part())) for part in parts}))
