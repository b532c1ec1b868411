"""A subscriber's real CLI nears the end of a window, writes a snapshot, and works on."""

import json
import re

import pytest

from tests.support import until
from tests.support.documents import snapshot
from tests.support.panes import Real

BIG_PICTURE = "The cart is half mended."
NO_PICKER = ("--arg=-c", "--arg=notice.hide_rate_limit_model_nudge=true")


def quota_of(agent):
    found = agent.service.api.get(f"/agents/{agent.name}")["quota"]
    return {each["window"]: each["used_percent"] for each in found}


def requests_to(agent):
    """Those in the context of the model's last call."""
    calls = [*agent.requests(), *agent.requests("tool_result")]
    context = max((call["context"] for call in calls), key=len)
    return [text for text in context if "while you can still write one" in text]


def nears_its_limit(agent):
    """Returns the request, which comes with a hook of work that it does anyway."""
    agent.control(quota_percent=40)
    agent.say("Fix the cart.")
    until(lambda: quota_of(agent) == {"five_hour": 40}, 30, agent.screen)
    agent.idle()
    agent.control(quota_percent=92)
    agent.say("Go on.")
    until(lambda: quota_of(agent) == {"five_hour": 92}, 30, agent.screen)
    agent.idle()
    assert not requests_to(agent)
    agent.result_of(agent.cli.run("echo working"))
    agent.idle()
    [request] = requests_to(agent)
    return request


def written_for(request):
    return snapshot(re.search(r"snapshot-nonce: (\w+)", request)[1], big_picture=BIG_PICTURE)


def has_saved_it_and_works_on(agent, session):
    api = agent.service.api
    until(lambda: api.get(f"/agents/{agent.name}")["headline"] == BIG_PICTURE, 30, agent.screen)
    agent.idle()
    assert "still working" in agent.result_of(agent.cli.run("echo still working"))
    assert len(requests_to(agent)) == 1
    assert agent.api.get("/whoami")["session"] == session
    assert not agent.requests("compact")
    assert not agent.episodes()
    assert re.search(
        rf"5-hour: 92% used, resets in .*{agent.name} 52%", agent.service.fleet("status")
    )


def test_claude_code_writes_it_with_no_dialog(service):
    agent = Real(service, "claude", "--subscriber")
    request = nears_its_limit(agent)
    session = agent.api.get("/whoami")["session"]
    path = re.search(r"Write the snapshot to (.+?) with your file tool", request)[1]
    agent.say("TOOL Write " + json.dumps({"file_path": path, "content": written_for(request)}))
    has_saved_it_and_works_on(agent, session)


@pytest.mark.nightly
def test_codex_writes_it_from_its_sandbox(service):
    agent = Real(service, "codex", "--arg=--sandbox=workspace-write", *NO_PICKER)
    request = nears_its_limit(agent)
    session = agent.api.get("/whoami")["session"]
    path = re.search(r"Write the snapshot to (.+?) with your file tool", request)[1]
    agent.say(agent.cli.run(f"cat > '{path}' <<'END'\n{written_for(request)}END"))
    has_saved_it_and_works_on(agent, session)


@pytest.mark.nightly
def test_a_read_only_codex_gives_it_as_a_message(service):
    agent = Real(service, "codex", *NO_PICKER)
    request = nears_its_limit(agent)
    session = agent.api.get("/whoami")["session"]
    assert "Give the whole snapshot as one message" in request
    agent.say("SAY " + written_for(request).replace("\n", "\\n"))
    has_saved_it_and_works_on(agent, session)
