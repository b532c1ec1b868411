"""Secrets go in by every way that there is, to a running service, and come out at no door."""

import asyncio
import json
import re

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from fleet.errors import Problem
from tests.support import until
from tests.support.crawling import Visitor, fetch
from tests.support.hooks import fire, run_tool
from tests.support.panes import Fake
from tests.support.receivers import web_receiver
from tests.support.secret_forms import FORMS, Form, drawn
from tests.support.service import Service
from tests.support.traces import pages_holding, rows_of
from tests.support.transcripts import ClaudeFile

pytestmark = pytest.mark.both_stacks(nightly=True)
ALL_FORMS = "\n".join(form.text for form in FORMS)
WAYS = ("send", "ask", "waiting", "note", "transfer", "command", "background", "error", "screen")
KEYS = {way: Form("§", drawn(36), "ghp_") for way in WAYS}


def key(way):
    return KEYS[way].text


def plant(service, cart, taker):
    said = f"Sign in with {key('send')} now."
    cart.say(said)
    cart.idle()
    assert cart.submitted() == [said]
    ask = service.api.post("/asks", {"agent": cart.name, "text": f"{key('ask')}\n{ALL_FORMS}"})
    service.state_of(f"/asks/{ask['id']}", "answered")
    assert cart.submitted()[-1] == f"{key('ask')}\n{ALL_FORMS}"
    cart.idle()
    service.api.post("/notes", {"agent": cart.name, "text": f"Or use {key('note')}."})

    file = ClaudeFile(service.folder / "old.jsonl")
    file.prompt(ALL_FORMS)
    for form in FORMS:
        file.tool("Bash", {"command": form.text}, form.text, failed=True)
    file.hook_context(ALL_FORMS)
    file.answer(ALL_FORMS)
    service.fleet("import", file.path, "--agent", cart.name)

    service.fleet("directive", "add", "No deploys.", "--tag", "hard", "--agent", cart.name)
    [directive] = service.api.get("/directives", agent=cart.name)["items"]
    service.fleet("gate", "add", directive["id"], "deploy")
    until(lambda: run_tool(cart, f"deploy --token {key('command')}"))
    command = f"{'x' * 180} {key('background')}"  # it straddles the end of the label
    tasks = [{"type": "shell", "status": "running", "command": command}]
    fire(cart, "Stop", background_tasks=tasks, last_assistant_message=ALL_FORMS)
    stop = {"is_limit": False, "message": f"401: bad key {key('error')}", "needs_a_person": True}
    taker.api.post("/events", {"event": "turn-end", "stop": stop})
    taker.needs("error")

    cart.paste(f"Half typed: {key('screen')}")
    cart.seen_as("draft")
    service.send_is(cart.send(f"Then use {key('waiting')}."), "held")
    body = {"giver": cart.name, "taker": taker.name, "note": key("transfer")}
    transfer = service.api.post("/transfers", body | {"rescue": True, "anyway": True})
    return transfer["id"]


def pages(service):
    visitor = Visitor(service.fleet("login").strip())
    found = {}

    def read(address):
        if re.match(r"/entries/\d\d", address):  # their session's page shows them all
            return ""
        page = fetch(service.url + address, visitor.opener).html
        found[address] = page + re.sub("<[^>]*>", "", page)  # a screen's colours part its words
        return page

    pages_holding("", read, "/")
    return found


def routes(service, names):
    found = {}
    for route, methods in service.api.get("/openapi.json")["paths"].items():
        if "get" not in methods or "changes" in route:
            continue
        path = route.removeprefix("/api/v1")
        values = (names if "{name}" in path else range(1, 5)) if "{" in path else [""]
        for address in {re.sub(r"\{\w+\}", str(value), path) for value in values}:
            for name in names:
                try:
                    found[address, name] = service.api.raw(address, agent=name, limit=500).decode()
                except Problem as refusal:
                    found[address, name] = str(refusal.as_json())
    return found


def commands(service, name, transfer):
    lines = [
        *("sends list", "sends show 3", "asks show 1", "audit", "status", f"brief --agent {name}"),
        *(f"transfers briefing {transfer}", f"transcript {service.folder}/old.jsonl"),
    ]
    return {line: service.fleet(*line.split()) for line in lines}


async def tools(service, lead, name):
    env = {"HOME": service.env["HOME"], "FLEET_URL": service.url, "FLEET_TOKEN": lead}
    server = StdioServerParameters(command=service.program, args=["mcp"], env=env)
    calls = {
        "list_agents": {},
        "list_asks": {},
        "read_transcript": {"agent": name},
        "send": {"agent": name, "text": key("send")},
    }
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        results = {tool: await session.call_tool(tool, given) for tool, given in calls.items()}
    assert not any(result.is_error for result in results.values()), results
    return {tool: str(result) for tool, result in results.items()}


def leaks(doors):
    """Pages repeat each other, so each line is read once. Shorter fragments meet by chance."""
    planted = {**KEYS, **{form.template: form for form in FORMS}}
    lines = "\n".join({line for text in doors.values() for line in text.splitlines()})
    shown = {way: form for way, form in planted.items() if form.shows_in(lines, 9)}
    return [(door, way) for way in shown for door in doors if shown[way].shows_in(doors[door], 9)]


def test_the_agent_is_typed_a_secret_and_no_door_shows_it():
    with web_receiver() as receiver, Service(FLEET_ALERT_URLS=receiver.url) as service:
        lead = service.api.post("/agents", {"name": "boss", "runtime": "manual"})["token"]
        service.fleet("agent", "lead", "boss")
        cart = Fake(service, hooks=True, name="cart", coordinator="boss")
        taker = Fake(service, hooks=True, name="taker")
        transfer = plant(service, cart, taker)
        until(lambda: "bad key" in json.dumps(receiver.received), 30, service.log)
        fire(taker, "Stop", background_tasks=[])
        briefing = until(lambda: service.api.get(f"/transfers/{transfer}")["briefing"])
        assert "Then use [masked]." in briefing
        assert "Still running there" in briefing

        doors = {
            **pages(service),
            **routes(service, [cart.name, taker.name]),
            **commands(service, cart.name, transfer),
            **asyncio.run(tools(service, lead, cart.name)),
            "alerts": json.dumps(receiver.received),
            "log": service.log(),
        }
        assert {"/sends/1/", "/audit/", f"/transfers/{transfer}/", ("/asks", "cart")} <= set(doors)
        assert leaks(doors) == []

        for send in service.api.get("/sends", stuck=True)["items"]:
            service.api.post(f"/sends/{send['id']}/cancel")
        stored = {table: "\n".join(rows) for table, rows in rows_of(service).items()}
        del stored["fleet_binding"]  # the screen as it is now, by which sends are judged
        assert leaks(stored) == []
