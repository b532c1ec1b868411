"""A gate denies what it cannot check, and nobody is told that it holds before it does."""

import signal

from fleet.terminal.payloads import LONGEST_TEXT
from tests.support import until
from tests.support.hooks import run_tool
from tests.support.panes import Fake

AFTER_A_LONG_DOCUMENT = f"cat > notes <<EOF\n{'x' * LONGEST_TEXT}\nEOF\ngit push"


def add_gate(agent, pattern):
    order = {"agent": agent.name, "text": f"No {pattern}.", "tag": "hard"}
    directive = agent.service.api.post("/directives", order)
    return agent.service.fleet("gate", "add", directive["id"], pattern)


def audited(agent):
    entries = agent.service.fleet("audit", "--subject", agent.name, "--json")["items"]
    return [each["what"] for each in reversed(entries) if each["what"].startswith("gate ")]


def test_with_a_worker_and_without_one_a_gate_denies_in_doubt_and_the_log_is_true(parts):
    agent = Fake(parts, hooks=True)
    assert run_tool(agent, AFTER_A_LONG_DOCUMENT) == ""
    assert "denies commands" in add_gate(agent, "git push")
    assert "cannot be checked" in run_tool(agent, AFTER_A_LONG_DOCUMENT)

    parts.stop("worker", signal.SIGTERM)
    assert "cannot be checked" in run_tool(agent, AFTER_A_LONG_DOCUMENT)
    assert run_tool(agent, "make deploy") == ""  # before its gate was thought of
    assert "not yet in force" in add_gate(agent, "deploy")
    assert "deploy (not in force)" in parts.fleet("directive", "list", "--agent", agent.name)
    assert run_tool(agent, "make deploy") == ""
    gates_file = parts.home / f"gates/{agent.name}.json"
    gates_file.write_text(gates_file.read_text()[:-5])
    assert "cannot be read" in run_tool(agent, "ls")

    parts.start("worker")
    until(lambda: len(audited(agent)) == 3, 60, lambda: str(audited(agent)))
    until(lambda: "in force" not in parts.fleet("directive", "list", "--agent", agent.name))
    assert "No deploy." in run_tool(agent, "make deploy")
    assert audited(agent) == ["gate denied", "gate denied", "gate missed", "gate denied"]


def test_an_agent_with_no_hooks_is_unprotected_once_it_has_a_gate(service):
    agent = Fake(service)
    until(lambda: "hooks are not installed" in add_gate(agent, "deploy"))

    assert "--action restart" in agent.needs("unprotected")["detail"]
