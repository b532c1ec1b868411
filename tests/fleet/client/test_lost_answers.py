"""A request acts once when its answer is late or lost, and the client says what it knows."""

import asyncio
import re
import signal
import subprocess
from functools import partial

import psutil
import pytest
from mcp.server.mcpserver.exceptions import ToolError

from fleet.client import mcp
from fleet.client.http import Api, OutcomeUnknown, post_once
from fleet.errors import Problem
from tests.support import free_port, until
from tests.support.documents import snapshot
from tests.support.freezing import frozen
from tests.support.panes import Agent, Fake
from tests.support.relay import relay_to


def heed_ctrl_c():
    """A test run in the background inherits SIGINT as ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def through(relay, service):
    return {"FLEET_URL": relay.url, "FLEET_TOKEN": service.token}


@pytest.mark.both_stacks(nightly=True)
def test_a_send_into_a_frozen_server_is_typed_once_however_it_is_repeated(parts):
    agent = Fake(parts)
    body = {"agent": agent.name, "text": "once", "force": False, "expires_in": None}
    with (
        frozen(parts, "serve"),
        pytest.raises(OutcomeUnknown, match="fleet sends list --all") as unknown,
    ):
        Api(parts.url, parts.token, timeout=0.4).post("/sends", body)
    key = unknown.value.extra["idempotency_key"]
    parts.fleet("send", agent.name, "once", "--wait", FLEET_IDEMPOTENCY_KEY=key)

    with frozen(parts, "serve"):
        command = [parts.program, "send", agent.name, "interrupted"]
        client = subprocess.Popen(
            command, env=parts.env, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
        )
        until(psutil.Process(client.pid).net_connections)
        client.send_signal(signal.SIGINT)
        [key] = re.findall(r"FLEET_IDEMPOTENCY_KEY=(\w+)", client.communicate()[1])
    parts.fleet("send", agent.name, "interrupted", "--wait", FLEET_IDEMPOTENCY_KEY=key)

    assert len(parts.api.get("/sends")["items"]) == 2
    assert agent.submitted() == ["once", "interrupted"]


def test_a_snapshot_whose_answers_are_lost_is_archived_once(service):
    agent = Agent(service, "manual")
    words = ("snapshot", "post", "-", "--agent", agent.name, "--json")
    with relay_to(service, "hang up", "gateway timeout") as relay:
        posted = service.fleet(*words, stdin=snapshot(), **through(relay, service))
    [archived] = service.api.get("/snapshots", agent=agent.name)["items"]
    assert posted["id"] == archived["id"]
    assert relay.keys == [relay.keys[0]] * 3


def test_the_same_request_made_twice_on_purpose_acts_twice(service):
    note = {"agent": Agent(service, "manual").name, "text": "Again."}
    assert service.api.post("/notes", note)["id"] != service.api.post("/notes", note)["id"]


def test_a_lost_token_is_reported_with_the_way_to_another(service):
    words = ("token", "add", Agent(service, "manual").name, "--role", "agent")
    with relay_to(service, "hang up") as relay:
        said = service.fleet(*words, code=1, **through(relay, service))
    [mend] = re.findall(r"It was done.*: fleet (token rotate \d+)", said)
    assert service.fleet(*mend.split()).startswith("fleet_")


def test_a_token_that_may_have_revoked_itself_leaves_the_outcome_unknown(service):
    agent = Agent(service, "manual")
    own = service.api.post("/tokens", {"name": f"of-{agent.name}", "role": "operator"})
    with relay_to(service, "hang up") as relay:
        as_itself = {"FLEET_URL": relay.url, "FLEET_TOKEN": own["token"]}
        problem = service.fleet("token", "revoke", own["id"], "--json", code=6, **as_itself)
    assert problem["code"] == "outcome-unknown"


def test_an_mcp_tool_that_is_called_again_keeps_its_key(service, monkeypatch):
    agent = Agent(service, "manual")
    with relay_to(service, *["hang up"] * 100) as relay:
        monkeypatch.setattr(mcp, "Api", partial(Api, relay.url, agent.token, timeout=0.3))
        with pytest.raises(ToolError, match="call this tool again"):
            asyncio.run(mcp.server.call_tool("begin_handoff", {}))
        relay.faults.clear()
        monkeypatch.setattr(mcp, "Api", partial(Api, relay.url, agent.token))
        begun = asyncio.run(mcp.server.call_tool("begin_handoff", {})).structured_content
    assert len(set(relay.keys)) == 1
    assert [handoff["id"] for handoff in agent.api.get("/handoffs")["items"]] == [begun["id"]]


def test_an_event_of_a_hook_gets_one_try_and_no_key(service):
    agent = Agent(service, "manual")
    with relay_to(service, "hang up") as relay, pytest.raises(Problem, match="does not answer"):
        Api(relay.url, agent.token).post("/events", {"event": "prompt"})
    assert relay.keys == [None]


def test_a_request_that_is_still_running_is_waited_out():
    refusals = [Problem("in-progress", "Running.", 409), Problem("no-server", "Restarting.", 503)]

    def attempt(key):
        if refusals:
            raise refusals.pop(0)
        return b"done"

    assert post_once(attempt, "/sleep", b"", patience=60) == b"done"


def test_a_refused_connection_is_a_plain_failure():
    with pytest.raises(Problem, match="Is `fleet up` running"):
        Api(f"http://127.0.0.1:{free_port()}", "token").post("/sends", {})


def test_a_body_that_the_server_will_not_read_is_refused_with_its_reason(service):
    assert service.refusal("/snapshots", b"x" * 20_000_000).code == "snapshot-too-large"
