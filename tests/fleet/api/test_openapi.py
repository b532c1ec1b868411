"""The OpenAPI document is complete, and the service answers as it says."""

import json
from collections import defaultdict
from contextlib import closing

import pytest
from jsonschema import Draft202012Validator
from ninja.openapi.schema import OpenAPISchema

from fleet import error_codes
from fleet.config.urls import api
from handoffs.archive import snapshots
from handoffs.formats import checks
from tests.released.tour import Tour
from tests.support import SAMPLES, until
from tests.support.documents import snapshot
from tests.support.panes import Agent, Fake
from tests.support.strays import stand_in_launch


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

    assert {"HandoffIn", "DomainHandoffIn"} <= set(meanings)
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
    """The released routes are on the tour already. Visit each later one in `take`."""

    def __init__(self, service, document):
        super().__init__(service)
        self.document = document
        self.visited = set()

    def call(self, operation, *arguments, **given):
        answer = super().call(operation, *arguments, **given)
        check(self.document, operation, answer)
        self.visited.add(operation)
        return answer

    def take(self):
        super().take()
        self.call("POST /sleep", {"agents": ["retired"]})  # a refusal among the items
        self.visit_transcripts()
        self.visit_dismissals()
        self.call("GET /usage")
        self.call("GET /status")
        self.call("GET /transcripts/hits")
        self.call("GET /transcripts/sessions")
        self.call("GET /adoptions")
        self.call("POST /adoptions", {"all": True})
        self.call("POST /launches", stand_in_launch(self.service, "in-one-call"))
        self.visit_teams()
        self.visit_a_dialog()
        self.call("POST /users/{name}", {"active": True}, name="coordinator")
        self.visit_transfers()
        self.visit_attention()
        self.call("GET /rescues")
        self.call("GET /notes")
        self.visit_alerts()
        self.visit_changes()
        self.call("GET /recall", agent="retired", q="cart")
        workpad = self.ids["workpad"]
        for domain in self.call("GET /workpads/{id}/roster", id=workpad)["items"]:
            self.call("GET /workpads/{id}/domains/{slug}", id=workpad, slug=domain["slug"])
        self.call("POST /workpads/{id}/remove", id=workpad)
        return self

    def visit_teams(self):
        self.call("POST /agents/{name}/lead", {}, name="in-one-call")
        self.call("POST /agents/{name}/coordinator", {"coordinator": "ci"}, name="in-one-call")
        lead = Agent(self.service, "manual")
        self.call("POST /agents/{name}/lead", {}, name=lead.name)
        self.call("POST /agents/{name}/coordinator", {"coordinator": lead.name}, name="in-one-call")
        ask = self.call("POST /asks", {"agent": "in-one-call", "text": "Ready?"}, by=lead.token)
        self.call("GET /asks")
        self.call("GET /asks/{id}", id=ask["id"])
        self.call("POST /asks/{id}/receipt", by=lead.token, id=ask["id"])
        self.call("GET /progress", agent="in-one-call")

    def visit_a_dialog(self):
        asking = Fake(self.service)
        asking.keys("C-o")
        asking.seen_as("dialog")
        self.call("GET /agents/{name}/screen-report", name=asking.name)
        body = {"option": 2, "screen": asking.screen_token()}
        self.call("POST /agents/{name}/pick", body, name=asking.name)

    def visit_transfers(self):
        [spool] = self.call("GET /spools")["items"]
        sent = self.call("POST /spools/{id}/send", {"taker": "bound"}, id=spool["id"])
        self.service.state_of(f"/transfers/{sent['id']}", "held")  # by the dialog
        self.call("POST /transfers/{id}/retry", id=sent["id"])
        self.call("POST /transfers/{id}/cancel", id=sent["id"])
        begun = self.call("POST /transfers", {"giver": "launched", "taker": "manual"})
        self.call("GET /transfers/{id}", id=begun["id"])
        self.call("GET /transfers")

    def visit_changes(self):
        assert self.call("GET /changes", last=5)["items"]
        with closing(self.service.api.lines("/changes/stream")) as lines:
            check(self.document, "GET /changes/stream", next(lines))
        self.visited.add("GET /changes/stream")

    def visit_alerts(self):
        self.service.stop("serve")
        self.service.start("serve", FLEET_ALERT_URLS="unknown://")
        self.call("POST /alerts/test")

    def visit_attention(self):
        crashed = Fake(self.service)
        crashed.allow_restart()
        crashed.kill()
        [episode] = until(lambda: self.call("GET /attention", agent=crashed.name)["items"])
        self.call("POST /attention/{id}/dismiss", id=episode["id"])
        self.call("POST /recovery", {"mode": "alert"})
        self.call("GET /recovery")
        self.call("GET /revivable")
        self.call("POST /agents/{name}/revive", name=crashed.name)

    def visit_dismissals(self):
        Agent(self.service, "manual").api.post("/snapshots", snapshot(s5="- Why?").encode())
        question = self.call("GET /questions")["items"][0]
        self.call("POST /questions/{id}/dismiss", id=question["id"])

    def visit_transcripts(self):
        said = {"key": "a" * 32, "kind": "prompt", "text": "Mend it", "at": "2026-01-05T09:00:00Z"}
        part = {"runtime": "claude", "conversation": "c1", "subagent": "", "folder": "/srv/shop"}
        part |= {"project": "shop", "batch": {"entries": {said["key"]: said}}}
        self.call("POST /transcripts/imports", {"parts": [part]})
        [name] = self.call("GET /transcripts/agents")["items"]
        [entry] = self.call("GET /agents/{name}/transcript", name=name)["items"]
        self.call("GET /transcripts", q="mend")
        self.call("POST /transcripts/{id}/purge", {"reason": "A secret"}, id=entry["id"])
        self.call("POST /transcripts/keeping", {"on": True})
        self.call("GET /transcripts/keeping")


def test_the_running_service_answers_every_operation_as_documented(parts, document):
    tour = CheckedTour(parts, document).take()

    assert [name for name, _ in operations(document) if name not in tour.visited] == []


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
