"""Every route and every MCP tool, tried on one agent and its rows by each kind of other agent.

Both are found by enumeration. One that no set below names must be closed to all of them, and an
operator must get through it with the same request, so that no refusal is for a request's shape.
"""

import asyncio
import json
from contextlib import contextmanager
from functools import partial

import pytest
from django.db import transaction
from mcp.server.mcpserver.exceptions import ToolError

from adepts.models import Workpad
from fleet import clock
from fleet.client import mcp
from fleet.config.urls import api
from fleet.models import Agent
from handoffs.models import Draft, Snapshot, Spool, Transfer
from tests.support import rows
from tests.support.documents import snapshot
from tests.support.rescues import Talker
from tests.support.teams import Member

pytestmark = pytest.mark.django_db

WORKER = "marzipan"  # the agent's name, and a word in all that is its own
FOR_ITS_LEAD = {
    *["GET /agents", "GET /agents/{name}", "GET /agents/{name}/screen", "GET /progress"],
    *["POST /sends", "GET /sends", "GET /sends/{id}"],
    *["POST /asks", "GET /asks", "GET /asks/{id}", "POST /asks/{id}/receipt"],
    *["POST /handoffs", "GET /handoffs", "GET /handoffs/{id}"],
    *["GET /briefing", "GET /directives", "GET /state", "GET /todos"],
    *["GET /task", "GET /tasks", "GET /tasks/{id}", "GET /tasks/{id}/diff"],
    *["POST /tasks", "POST /tasks/{id}/move", "POST /tasks/{id}/drop", "POST /tasks/{id}/return"],
    *["GET /snapshots", "GET /snapshots/{id}", "GET /snapshots/{id}/raw", "GET /rescues"],
    *["GET /agents/{name}/transcript", "GET /transcripts", "GET /transcripts/agents"],
    *["GET /transcripts/hits", "GET /transcripts/sessions", "GET /transcripts/keeping"],
    *["GET /recall", "GET /usage", "GET /changes", "GET /changes/stream"],
    *["POST /transfers", "GET /transfers", "GET /transfers/{id}"],
    *["POST /transfers/{id}/retry", "POST /transfers/{id}/cancel", "POST /transfers/{id}/fetch"],
}
TOOLS_FOR_ITS_LEAD = {
    *["list_agents", "ask", "read_answer", "list_asks", "wait", "send", "request_handoff"],
    *["read_transcript", "read_briefing", "search_archive", "read_snapshot", "transfer"],
    *["fetch_transfer", "list_tasks", "add_task", "move_task", "drop_task", "show_task_diff"],
}
# These take no other agent's name or row.
ABOUT_THE_CALLER = {
    "GET /blame",
    "GET /handoff-instructions",
    "POST /task/ask",
    "GET /whoami",
    "GET /snapshots/template",
    "POST /events",
    "POST /proposals",
}
TOOLS_ABOUT_THE_CALLER = {
    "begin_handoff",
    "blame",
    "recall",
    "show_task",
    "finish_task",
    "ask_person",
    "keep_words",
}
NOT_FOR_OPERATORS = {"POST /asks/{id}/receipt", "POST /handoffs/{id}/snapshot", "submit_handoff"}

REFUSALS = (401, 403, 404)
VALUES = {
    **dict.fromkeys(
        ["agent", "name", "giver", "q", "query", "text", "question", "key", "draft"], WORKER
    ),
    "agents": [WORKER],
    "taker": "mate",
    "action": "compact",
    "keep": "repo",
    "path": "cart.py",
    "paths": ["cart.py"],
    "slug": "cart",
    "snapshot": "",
    "sections": {"1": WORKER},
    "place": 1,
    "timeout": 0,
    "after": 0,
}
ALWAYS_GIVEN = ("agent", "agents", "giver", "taker", "q", "timeout", "after")
ROWS_OF_TOOLS = {
    "submit_handoff": "handoffs",
    "read_snapshot": "snapshots",
    "resume_spool": "spools",
    "send_spool": "spools",
    "read_answer": "asks",
    "fetch_transfer": "transfers",
    "move_task": "tasks",
    "drop_task": "tasks",
    "show_task_diff": "tasks",
}


@pytest.fixture
def callers(operator, ids):
    """None shares a repository with the worker, whose archive it could then read."""
    Member("underling", coordinator="rival")
    return {
        "operator": operator,
        "its lead": rows.Caller(Agent.objects.get(name="boss")),
        "another lead": Member("rival", is_lead=True),
        "a team mate": Member("mate", coordinator="boss"),
        "an ordinary agent": Member("stranger"),
    }


@pytest.fixture
def ids(tmp_path):
    """One row of each kind that is the worker's, by the first word of its routes."""
    boss = Member("boss", is_lead=True)
    worker = Talker(tmp_path, WORKER)
    worker.agent.change(coordinator="boss", repository="git.example/shop", worktree="")
    own = rows.Caller(worker.agent)
    worker.ask(f"Bake the {WORKER}.")
    worker.lose_context()
    own.call("/state", {"key": "cake", "value": WORKER})
    ask = boss.ask(f"Is the {WORKER} done?", WORKER)
    saved = Snapshot.objects.get(pk=own.call("/snapshots", snapshot(big_picture=WORKER))["id"])
    spooled = own.call("/snapshots", snapshot(big_picture=f"More {WORKER}"))
    workpad = Workpad.objects.create(path=f"/{WORKER}", repository="git.example/shop")
    workpad.agents.add(worker.agent)
    taker = rows.agent("taker", coordinator="boss")
    transfer = Transfer.objects.create(giver=worker.agent, taker=taker, deadline=clock.now())
    return {
        "tasks": worker.agent.tasks.get().pk,
        "asks": ask["id"],
        "sends": ask["send"],
        "snapshots": saved.pk,
        "findings": saved.findings.create(kind="conflict", subject=WORKER).pk,
        "drafts": Draft.objects.create(agent=worker.agent, refused=WORKER.encode()).pk,
        "spools": Spool.objects.create(name=WORKER, snapshot_id=spooled["id"]).name,
        "handoffs": own.call("/handoffs", {"action": "compact"})["id"],
        "directives": own.call("/directives", {"text": WORKER})["id"],
        "todos": own.call("/todos", {"text": WORKER})["id"],
        "workpads": workpad.pk,
        "transfers": transfer.pk,
    }


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def arguments_for(schema):
    required = schema.get("required", [])
    names = [name for name in schema.get("properties", {}) if name in (*required, *ALWAYS_GIVEN)]
    return {name: VALUES.get(name, "") for name in names}


class Route:
    def __init__(self, method, path, operation, schemas):
        self.method = method.upper()
        self.shape = path.removeprefix("/api/v1")
        self.name = f"{self.method} {self.shape}"
        queries = [each for each in operation["parameters"] if each["in"] == "query"]
        self.query = arguments_for(
            {
                "properties": [each["name"] for each in queries],
                "required": [each["name"] for each in queries if each.get("required")],
            }
        )
        content = operation.get("requestBody", {}).get("content", {})
        schema = content.get("application/json", {}).get("schema", {})
        schema = schema.get("anyOf", [schema])[0]  # a body that may be left out
        if "$ref" in schema:
            schema = schemas[schema["$ref"].rpartition("/")[2]]
        self.body = arguments_for(schema)

    def answers(self, caller, ids):
        """A listing is also asked for with no agent named."""
        row = ids.get(self.shape.split("/")[1], 1)
        path = "/api/v1" + self.shape.format(id=row, name=WORKER, slug="cart", action="cancel")
        for query in (self.query, {}) if self.method == "GET" else (self.query,):
            with undone():
                body = json.dumps(self.body)
                yield caller.generic(
                    self.method, path, body, "application/json", query_params=query
                )


def routes():
    document = api.get_openapi_schema()
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield Route(method, path, operation, document["components"]["schemas"])


def is_turned_away_at_the_door(answer):
    return answer.status_code == 403 and answer.json()["detail"].startswith("This needs")


def gets_through(answer):
    """A list that holds nothing of the worker's is as good as a refusal."""
    assert answer.status_code != 500
    if answer.status_code >= 400:
        return answer.status_code not in REFUSALS and answer.json()["code"] != "invalid-request"
    return is_of_the_worker(answer.json()) if "json" in answer["Content-Type"] else True


def is_of_the_worker(record):
    if "items" not in record:
        return True
    return WORKER in json.dumps(record["items"])


def tells_of_the_worker(answer):
    return answer.status_code not in REFUSALS and WORKER.encode() in answer.content


def who_gets_through(route, callers, ids):
    """An operator's own routes are not tried as one: they would launch and purge."""
    agents = {role: caller for role, caller in callers.items() if role != "operator"}
    answers = {role: list(route.answers(caller, ids)) for role, caller in agents.items()}
    if all(is_turned_away_at_the_door(each[0]) for each in answers.values()):
        return {"operator"}
    answers["operator"] = list(route.answers(callers["operator"], ids))
    return {
        role
        for role, (named, *unnamed) in answers.items()
        if gets_through(named) or any(map(tells_of_the_worker, unnamed))
    }


def meant_for(name, for_its_lead):
    roles = {"its lead"} if name in for_its_lead else set()
    return roles if name in NOT_FOR_OPERATORS else roles | {"operator"}


@pytest.mark.parametrize("is_lead", [True, False], ids=["a lead", "only a coordinator"])
def test_no_route_reaches_an_agent_but_as_the_design_allows(callers, ids, is_lead):
    Agent.objects.filter(name="boss").update(is_lead=is_lead)
    tried = [route for route in routes() if route.name not in ABOUT_THE_CALLER]

    found = {route.name: who_gets_through(route, callers, ids) for route in tried}

    assert set(found) >= FOR_ITS_LEAD
    assert found == {name: meant_for(name, FOR_ITS_LEAD if is_lead else ()) for name in found}


def tool_gets_through(tool, ids):
    arguments = arguments_for(tool.input_schema)
    if "id" in arguments:
        arguments["id"] = ids[ROWS_OF_TOOLS[tool.name]]
    if "workpad" in tool.input_schema["properties"]:
        arguments["workpad"] = ids["workpads"]
    with undone():
        try:
            answer = mcp.server._tool_manager.get_tool(tool.name).fn(**arguments)
        except ToolError as error:
            problem = error.__cause__
            return problem.status not in REFUSALS and problem.code != "invalid-request"
    return isinstance(answer, str) or is_of_the_worker(answer)


@pytest.mark.parametrize("is_lead", [True, False], ids=["a lead", "only a coordinator"])
def test_no_tool_reaches_an_agent_but_as_the_design_allows(callers, ids, is_lead, monkeypatch):
    Agent.objects.filter(name="boss").update(is_lead=is_lead)
    monkeypatch.setattr(mcp, "check_cancelled", lambda: None)  # they run in this thread
    tools = asyncio.run(mcp.MCPServer.list_tools(mcp.server))
    tried = [tool for tool in tools if tool.name not in TOOLS_ABOUT_THE_CALLER]
    found = {tool.name: set() for tool in tried}

    for role, caller in callers.items():
        monkeypatch.setattr(mcp, "Api", partial(rows.ApiInPlace, caller))
        for tool in tried:
            if tool_gets_through(tool, ids):
                found[tool.name].add(role)

    assert set(found) >= TOOLS_FOR_ITS_LEAD
    assert found == {name: meant_for(name, TOOLS_FOR_ITS_LEAD if is_lead else ()) for name in found}
