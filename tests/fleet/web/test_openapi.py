"""The OpenAPI document is complete, and the service answers as it says."""

import json
from collections import defaultdict

import pytest
from jsonschema import Draft202012Validator
from ninja.openapi.schema import OpenAPISchema

from fleet import error_codes
from fleet.config.urls import api
from handoffs import snapshots
from handoffs.formats import checks
from tests.released.tour import Tour
from tests.support import SAMPLES
from tests.support.documents import git, snapshot
from tests.support.panes import Fake
from tests.support.receivers import web_receiver


@pytest.fixture
def document(client):
    return client.get("/api/v1/openapi.json").json()


def operations(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield f"{method.upper()} {path.removeprefix('/api/v1')}", operation


def is_vague(schema, document):
    """Whether it, or any part of it, would accept a value of any shape."""
    if not isinstance(schema, dict):
        return True
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return is_vague(document["components"]["schemas"][name], document)

    if schema.get("type") == "array":
        parts = [schema.get("items")]
    elif schema.get("type") == "object":
        parts = schema.get("properties", {}).values() or [schema.get("additionalProperties")]
    elif "type" in schema:
        parts = []
    else:
        parts = schema.get("anyOf") or schema.get("allOf") or schema.get("oneOf") or [None]
    return any(is_vague(part, document) for part in parts)


def test_every_operation_says_exactly_what_it_answers(document):
    vague = []
    for name, operation in operations(document):
        for response in operation["responses"].values():
            schemas = [each["schema"] for each in response.get("content", {}).values()]
            if not schemas or any(is_vague(schema, document) for schema in schemas):
                vague.append(name)

    assert vague == []


def test_no_two_schemas_share_a_name(monkeypatch):
    meanings = defaultdict(set)

    def collect(_, definitions):
        for name, schema in definitions.items():
            meanings[name].add(json.dumps(schema, sort_keys=True))

    monkeypatch.setattr(OpenAPISchema, "add_schema_definitions", collect)
    added_by_us = api.get_openapi_schema()["components"]["schemas"]

    assert {"BeginHandoffBody", "ReplaceHandoffBody"} <= set(meanings)
    assert [name for name, schemas in meanings.items() if len(schemas) > 1] == []
    assert [name for name in meanings if name in added_by_us] == []
    # Within one operation, pydantic tells namesakes apart by their modules.
    assert [name for name in meanings if "api__" in name] == []


def test_every_operation_documents_its_errors_and_every_post_its_key(document):
    for name, operation in operations(document):
        for status in ("4XX", "5XX"):
            assert list(operation["responses"][status]["content"]) == ["application/problem+json"]
        parameters = [each["name"] for each in operation["parameters"]]
        assert parameters.count("Idempotency-Key") == name.startswith("POST"), name

    codes = [each["const"] for each in document["components"]["schemas"]["ErrorCode"]["oneOf"]]
    assert codes == [each.code for each in error_codes.catalogue()]


def check(document, name, answer, status=None):
    """Raises unless `answer` is what the operation documents for `status`, or for success."""
    responses = dict(operations(document))[name]["responses"]
    [(content_type, content)] = responses[status or min(responses)]["content"].items()
    assert content_type.endswith("json") != isinstance(answer, str), name
    schema = content["schema"] | {"components": document["components"]}
    Draft202012Validator(schema).validate(answer)


class CheckedTour(Tour):
    """The released routes are on the tour already. Visit each later one in a `take` of its own."""

    def __init__(self, service, document):
        super().__init__(service)
        self.document = document

    def call(self, operation, *arguments, **given):
        answer = super().call(operation, *arguments, **given)
        check(self.document, operation, answer)
        if operation == "POST /handoffs" and given.get("by"):
            self.call("GET /handoff-instructions", by=given["by"])
        return answer

    def take(self):
        super().take()
        task = self.call("POST /task/ask", {"question": "Which rate?"}, by=self.manual)
        self.call("GET /task", by=self.manual)
        self.call("POST /task/keep", {"numbers": "none"}, by=self.manual)
        self.call("POST /task/done", {"summary": "It rounds."}, by=self.manual)
        self.call("POST /prices", {"model": "home-made", "input": 1, "output": 2})
        self.call("GET /prices")
        self.call("POST /prices/unset", {"model": "home-made"})
        self.call("GET /tasks")
        self.call("GET /blame", commit="12ab34c")
        self.call("GET /domain-suggestions")
        self.call("GET /tasks/{id}", id=task["id"])
        self.call("GET /tasks/{id}/diff", id=task["id"])
        self.call("POST /tasks/{id}/accept", id=task["id"])
        self.line_up_work()
        self.move_code()
        self.type_an_answer()
        self.add_a_destination()
        return self

    def type_an_answer(self):
        """Only a real CLI's dialog takes one, so here it is refused."""
        agent = Fake(self.service)
        agent.seen_as("ready")
        body = {"text": "DuckDB.", "screen": agent.screen_token()}
        assert self.service.refusal(f"/agents/{agent.name}/type", body).code == "no-field"
        self.visited.add("POST /agents/{name}/type")

    def add_a_destination(self):
        self.service.stop("serve")
        self.service.start("serve")  # with no destination in its environment
        with web_receiver() as phone:
            self.call("POST /alerts/destinations", {"url": phone.url})
        self.call("GET /alerts/destinations")

    def line_up_work(self):
        agent = Fake(self.service, hooks=True)
        first = self.call("POST /tasks", {"text": "Round the prices.", "agent": agent.name})
        self.service.state_of(f"/tasks/{first['id']}", "working")
        [prompt] = self.call("GET /sends", agent=agent.name)["items"]
        self.service.send_is(prompt, "delivered")  # before that, it cannot be done with the task
        second = self.call("POST /tasks", {"text": "Round the refunds.", "agent": agent.name})
        self.call("POST /tasks/{id}/move", {"place": 1}, id=second["id"])
        self.call("POST /tasks/{id}/drop", id=second["id"])
        self.call("POST /task/done", {"agent": agent.name})
        self.call("POST /tasks/{id}/return", {"text": "To whole cents."}, id=first["id"])

    def move_code(self):
        for name in ("packer", "fetcher"):
            folder = self.service.folder / name
            folder.mkdir()
            git(folder, "init")
            self.call("POST /agents", {"name": name, "runtime": "manual", "worktree": str(folder)})
        body = {"giver": "packer", "taker": "fetcher", "rescue": True, "anyway": True}
        begun = self.call("POST /transfers", body)
        self.service.state_of(f"/transfers/{begun['id']}", "done")
        self.call("POST /transfers/{id}/fetch", id=begun["id"])
        self.call("POST /agents/{name}/move", {"worktree": str(folder)}, name="packer")


def test_the_running_service_answers_every_operation_as_documented_and_as_released(parts, document):
    tour = CheckedTour(parts, document).take()

    assert [name for name, _ in operations(document) if name not in tour.visited] == []
    assert tour.lost_since_the_release() == {}
    assert tour.pages_that_fail() == []


def test_refusals_and_replays_are_as_documented(operator, agent, document):
    check(document, "GET /users", agent.read("/users", 403), "4XX")
    refused = agent.call("/snapshots", snapshot(big_picture=""), 422)
    check(document, "POST /snapshots", refused, "4XX")
    for path, body in {
        "/agents": {"name": "new", "runtime": "manual"},
        "/tokens": {"name": "ci", "role": "coordinator"},
        "/sign-in-links": {},
    }.items():
        for _ in range(2):
            check(document, f"POST {path}", operator.call(path, body, **{"Idempotency-Key": path}))


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*-*.md")), ids=lambda path: path.stem)
def test_any_archived_document_is_shown_with_its_whole_report(operator, document, sample):
    operator.call("/imports", sample.read_bytes())
    [listed] = operator.read("/snapshots")["items"]

    shown = operator.read(f"/snapshots/{listed['id']}")

    check(document, "GET /snapshots/{id}", shown)
    report = checks.report(snapshots.read(sample.read_bytes()))
    assert {name: shown[name] for name in report | listed} == report | listed
