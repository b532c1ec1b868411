import re

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver

from fleet import access
from fleet.config.urls import api
from fleet.models import Token
from tests.support import rows
from tests.support.documents import snapshot

pytestmark = pytest.mark.both_stacks(nightly=True)

# A route that is not listed here is for operators only.
PUBLIC = {"sign-in/", "sign-in/*/", "healthz", "readyz", "palette.css"}
FOR_AGENTS_ONLY = {"POST /events", "POST /handoffs/*/snapshot", "POST /proposals"}
FOR_AGENTS_ONLY |= {"GET /handoff-instructions", "POST /task/ask"}
FOR_LEADS_ONLY = {
    "POST /asks/*/receipt"
}  # tests/fleet/access/test_reach.py has what else they may do
FOR_OPERATORS_AND_AGENTS = {"POST /transfers", "POST /spools/*/send"}
FOR_OPERATORS_AND_AGENTS |= {"POST /transfers/*/retry", "POST /transfers/*/cancel"}
FOR_OPERATORS_AND_AGENTS |= {"POST /transfers/*/fetch"}
FOR_EVERYONE = {
    "GET /agents/*/transcript",
    "GET /briefing",
    "GET /changes",
    "GET /changes/stream",
    "GET /directives",
    "POST /directives",
    "POST /directives/*/retire",
    "GET /drafts/*/raw",
    "POST /findings/*",
    "GET /handoffs",
    "POST /handoffs",
    "GET /handoffs/*",
    "POST /handoffs/*/cancel",
    "POST /handoffs/*/retry",
    "GET /recall",
    "GET /rescues",
    "GET /snapshots",
    "POST /snapshots",
    "GET /snapshots/*",
    "GET /snapshots/*/raw",
    "GET /snapshots/template",
    "GET /spools",
    "POST /spools",
    "POST /spools/*/resume",
    "GET /state",
    "POST /state",
    *["GET /task", "GET /tasks", "GET /tasks/*", "POST /task/done", "POST /task/keep"],
    "GET /tasks/*/diff",
    "GET /todos",
    "POST /todos",
    "POST /todos/*",
    "GET /transcripts",
    "GET /transcripts/agents",
    "GET /transcripts/hits",
    "GET /blame",
    "GET /transcripts/keeping",
    "GET /transcripts/sessions",
    "GET /transfers",
    "GET /transfers/*",
    "GET /usage",
    "GET /whoami",
    "GET /workpads",
    "GET /workpads/*/coverage",
    "GET /workpads/*/document",
    "GET /workpads/*/domains/*",
    "GET /workpads/*/domains/*/brief",
    "GET /workpads/*/lint",
    "GET /workpads/*/roster",
    "GET /workpads/*/who",
}
FOR_COORDINATORS = {
    "GET /agents",
    "GET /agents/*",
    "GET /agents/*/screen",
    "GET /alerts",
    "GET /anchors",
    "GET /asks",
    "GET /asks/*",
    "GET /attention",
    "GET /audit",
    "GET /autopilot",
    "GET /doctor",
    "GET /notes",
    "POST /notes",
    "GET /prices",
    "GET /progress",
    "GET /proposals",
    "GET /questions",
    "GET /recovery",
    "POST /questions/*/answer",
    "POST /questions/*/dismiss",
    "GET /sends",
    "GET /sends/*",
    "POST /sessions/*/review",
    "POST /sign-in-links",
    "POST /sleep",
    "GET /domain-suggestions",
    "POST /workpads/*/domains",
    "POST /workpads/*/domains/*/handoff",
    "POST /workpads/*/domains/*/journal",
    "POST /workpads/*/domains/*/migrate",
    "POST /workpads/*/init",
    "GET /status",
    "POST /tasks/*/accept",
}
OPERATORS_PAGES = {
    "alerts/",
    *["agents/*/transfer/", "spools/*/send/", "transfers/*/settle/", "transfers/*/fetch/"],
    "entries/*/purge/",
    *["queue/add/", "tasks/*/move/"],
    *["tasks/*/comment/", "tasks/*/return/", "comments/*/delete/"],
    *["agents/*/lead/", "agents/*/coordinator/", "agents/*/move/"],
    *["adoption/", "adoption/all/"],
    *["agents/*/revive/", "agents/*/recovery/", "recovery/", "revive/", "episodes/*/dismiss/"],
    *["access/", "autopilot/", "gates/", "sends/*/act/", "snapshots/*/purge/"],
    "workpads/*/remove/",
    *(f"agents/*/{action}/" for action in ("send", "send-box", "answer", "pick", "type", "wake")),
    "workpads/*/update/",
}


def pages(patterns):
    for pattern in patterns:
        if not isinstance(pattern, URLResolver):
            yield re.sub(r"<[^>]+>", "*", str(pattern.pattern))
        elif str(pattern.pattern) != "api/v1/":
            yield from pages(pattern.url_patterns)


def api_routes():
    for path, methods in api.get_openapi_schema()["paths"].items():
        shape = re.sub(r"{\w+}", "*", path).removeprefix("/api/v1")
        for method in methods:
            yield f"{method.upper()} {shape}"


def roles_meant_for(route):
    if route in FOR_AGENTS_ONLY:
        return {"agent"}
    if route in FOR_LEADS_ONLY:
        return set()
    if route in FOR_EVERYONE:
        return {"operator", "coordinator", "agent"}
    if route in FOR_OPERATORS_AND_AGENTS:
        return {"operator", "agent"}
    if route in FOR_COORDINATORS:
        return {"operator", "coordinator"}
    return {"operator"}


def is_admitted(client, route):
    method, shape = route.split()
    path = "/api/v1" + shape.replace("*", "999999")
    response = client.generic(method, path, "{}", "application/json")
    assert response.status_code < 500, route
    if response.status_code < 400:
        return True
    assert response["Content-Type"] == "application/problem+json", route
    return response.json()["code"] not in ("unauthorized", "forbidden")


def test_every_api_route_admits_exactly_its_roles(operator, coordinator, agent):
    callers = {"operator": operator, "coordinator": coordinator, "agent": agent, "nobody": Client()}
    for route in api_routes():
        admitted = {role for role, client in callers.items() if is_admitted(client, route)}
        assert admitted == roles_meant_for(route), route


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_every_page_admits_exactly_its_roles(operator, coordinator, agent, method):
    for shape in set(pages(get_resolver().url_patterns)) - PUBLIC - {"sign-out/"}:
        path = "/" + shape.replace("*", "999999")
        for stranger in (Client(), agent):
            response = stranger.generic(method, path)
            assert response.status_code in (401, 403) or response.url.startswith("/sign-in/"), path
        refuses_coordinators = coordinator.generic(method, path).status_code == 403
        assert refuses_coordinators == (shape in OPERATORS_PAGES), path
        assert operator.generic(method, path).status_code in (200, 302, 404, 405, 422), path


def test_an_agent_keeps_to_its_own_repository_and_its_own_records(agent):
    mate = rows.Caller(rows.agent("mate", repository="git.example/shop"))
    stranger = rows.Caller(rows.agent("stranger"))
    posted = agent.call("/snapshots", snapshot())
    assert mate.read(f"/snapshots/{posted['id']}/raw")
    stranger.read(f"/snapshots/{posted['id']}/raw", 404)
    assert stranger.read("/snapshots")["items"] == []
    assert stranger.read("/snapshots", q="cents")["items"] == []
    handoff = agent.call("/handoffs", {"action": "compact"})
    todo = agent.call("/todos", {"text": "x"})
    directive = agent.call("/directives", {"text": "x"})
    for path, body in [
        (f"/handoffs/{handoff['id']}/snapshot", snapshot(handoff["nonce"])),
        (f"/handoffs/{handoff['id']}/cancel", {}),
        ("/handoffs", {"action": "compact", "agent": "agent-1"}),
        ("/handoffs", {"action": "restart", "runtime": "codex"}),
        ("/snapshots?agent=agent-1", snapshot()),
        ("/state", {"agent": "agent-1", "key": "k", "value": "v"}),
        (f"/todos/{todo['id']}", {"status": "done"}),
        (f"/directives/{directive['id']}/retire", {}),
    ]:
        mate.call(path, body, 403)
    for path in ("/briefing", "/handoffs", "/directives", "/todos", "/state"):
        mate.read(path, 403, agent="agent-1")


def test_tokens_are_hashed_rotated_revoked_and_ended_with_their_holder(
    operator, agent, coordinator
):
    def works(secret):
        response = Client().get("/api/v1/whoami", headers={"Authorization": f"Bearer {secret}"})
        return response.status_code == 200

    first = operator.call("/tokens", {"name": "ci", "role": "coordinator"})
    assert first["token"] not in str(list(Token.objects.values()))
    assert works(first["token"])
    assert operator.read("/tokens")["items"][0]["last_used_at"]
    second = operator.call(f"/tokens/{first['id']}/rotate")
    assert [works(first["token"]), works(second["token"])] == [False, True]
    operator.call(f"/tokens/{second['id']}/revoke")
    assert not works(second["token"])
    agent.call("/snapshots", snapshot())
    operator.call("/agents/agent-1/retire")
    agent.read("/whoami", 401)
    assert operator.read("/snapshots", agent="agent-1")["items"]
    operator.call("/users", {"name": "coordinator", "role": "coordinator", "active": False})
    coordinator.read("/whoami", 401)
    assert coordinator.get("/").status_code == 302


def test_a_sign_in_link_works_once_and_passwords_are_throttled(operator):
    link = f"/sign-in/{access.sign_in_secret(operator.holder)}/"
    preview = Client()
    assert (preview.get(link).status_code, preview.head(link).status_code) == (200, 200)
    assert preview.get("/").url.startswith("/sign-in/")
    assert Client(enforce_csrf_checks=True).post(link).status_code == 403
    assert Client().post(link).url == "/"
    assert Client().post(link).status_code == 403
    assert Client().get(link).status_code == 403
    operator.post(
        "/account/", {"new_password1": "quiet control room", "new_password2": "quiet control room"}
    )

    def attempt(password):
        response = Client().post("/sign-in/", {"username": "operator", "password": password})
        return response.status_code

    assert attempt("quiet control room") == 302
    assert [attempt("guess") for _ in range(11)][-2:] == [200, 429]


def test_foreign_hosts_and_cross_site_posts_are_rejected(operator):
    assert operator.get("/api/v1/whoami", headers={"Host": "evil.example"}).status_code == 400
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(operator.holder)
    elsewhere = {"Origin": "https://evil.example"}
    assert browser.post("/access/", {"action": "token"}, headers=elsewhere).status_code == 403
    assert browser.post("/api/v1/tokens", "{}", "application/json").status_code == 401
    assert "default-src 'none'" in browser.get("/")["Content-Security-Policy"]
