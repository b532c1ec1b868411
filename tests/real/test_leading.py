"""A real CLI leads two others through the MCP server that `fleet install --mcp` registers."""

import json
import re
from contextlib import contextmanager

import psutil

from tests.support import until
from tests.support.documents import git, repository
from tests.support.panes import Real

RESUME = "Your briefing is in your context"
NEWS = "News of your team."


def with_our_server(service, runtime, **fields):
    worktree = repository(service.folder / f"{runtime} of a team")
    service.fleet("install", runtime, "--project", worktree, "--mcp")
    return Real(service, runtime, "--env", "ENABLE_TOOL_SEARCH=false", worktree=worktree, **fields)


def use(agent, tool, /, **arguments):
    """What the tool returned to the model. The mock is not to act on the words that it passes on."""
    hidden = json.dumps(arguments).replace("SAY", r"\u0053AY")
    result = agent.result_of(f"TOOL {agent.cli.mcp_prefix}{tool} {hidden}")
    agent.idle()
    return result


@contextmanager
def kept_working(agent):
    """Its model does not answer meanwhile."""
    server = psutil.Process(int(agent.tmux("display", "-p", "#{pid}")))
    running = server.children(recursive=True)
    [model] = [each for each in running if agent.lab["requests"] in each.cmdline()]
    model.suspend()
    try:
        yield
    finally:
        model.resume()


def is_offered(agent, tool):
    agent.wait_for_our_tools()
    return any(re.search(rf"(?<![a-z]){tool}$", name) for name in agent.requests()[-1]["tools"])


def times_given(agent, words):
    return sum(
        text.count(words)
        for request in [*agent.requests(), *agent.requests("tool_result")]
        for text in request["new"]
    )


def test_a_lead_gets_each_answer_once_across_its_own_compaction(service):
    lead = with_our_server(service, "claude")
    quick = with_our_server(service, "gemini", coordinator=lead.name)
    slow = with_our_server(service, "codex", coordinator=lead.name)
    assert not is_offered(lead, "read_answer")
    service.fleet("agent", "lead", lead.name)
    lead.allow_restart()
    restart = lead.begin("restart")
    lead.stage_and_end_turn(restart)
    service.handoff_is(restart, "done", seconds=90)
    lead.refresh_pane()
    assert is_offered(lead, "read_answer")

    with kept_working(slow):
        assert "timeout" in use(lead, "ask", agent=slow.name, text=r"SAY plum\npudding", timeout=0)
        answered = json.loads(use(lead, "ask", agent=quick.name, text=r"SAY apple\npie"))
        assert answered["answer"] == "apple\npie"
        slow.seen_as("busy")
        handoff = lead.begin()
        lead.stage_and_end_turn(handoff)
        service.handoff_is(handoff, "done", seconds=90)
        until(lambda: sum(RESUME in each for each in lead.prompts()) == 2, 60, lead.screen)
        briefing = "\n".join(lead.turn_with(RESUME)["context"])
        assert r"unanswered: “SAY plum\npudding”" in briefing
        assert r"you have had the answer: “SAY apple\npie”" in briefing
    news = lead.turn_with(NEWS)
    lead.idle()

    assert "plum\npudding" in "\n".join(news["new"])
    assert times_given(lead, "plum\npudding") == 1
    assert times_given(lead, "apple\npie") == 0  # only as the tool's JSON
    assert sum(NEWS in prompt for prompt in lead.prompts()) == 1
    assert all(ask["received_at"] for ask in lead.api.get("/asks")["items"])
    assert slow.prompts() == [rf"[from your lead, the agent {lead.name}] SAY plum\npudding"]
    for worker in (quick, slow):
        assert not is_offered(worker, "ask")
        assert worker.name in use(worker, "read_briefing")
        assert git(worker.worktree, "status", "--porcelain") == ""
