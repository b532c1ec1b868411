"""A command says what it did, and never reports success for something that did nothing."""

import re
import shutil
import subprocess

import pytest


@pytest.fixture
def run(service, fleet, monkeypatch):
    """In this process, as the service's operator."""
    monkeypatch.setenv("FLEET_URL", service.url)
    monkeypatch.setenv("FLEET_TOKEN", service.token)
    return fleet


def test_a_repeat_exits_0_and_says_that_nothing_changed(run):
    def twice(*words):
        first = run(*words, "--json")
        assert first["changed"], words
        assert run(*words).startswith("Nothing changed."), words
        return first

    run("agent", "add", "repeater", "--runtime", "manual")
    own = ("--agent", "repeater")
    directive = twice("directive", "add", "Never deploy.", "--tag", "hard", *own)
    gate = run("gate", "add", directive["id"], "deploy", "--json")
    assert run("gate", "add", directive["id"], "deploy", "--json")["id"] == gate["id"]
    twice("gate", "unlock", gate["id"])
    assert twice("directive", "retire", directive["id"])["agent"] == "repeater"
    twice("todo", "set", twice("todo", "add", "Ship it.", *own)["id"], "done")
    twice("state", "set", "branch", "main", *own)
    twice("state", "set", "branch", "", *own)
    twice("transcripts", "off", *own)
    twice("user", "add", "repeated", "--role", "operator")
    assert twice("user", "disable", "repeated")["role"] == "operator"


def test_a_mistyped_name_is_not_an_empty_result(run, tmp_path):
    for words in (["sends", "list"], ["search", "word"], ["export", tmp_path / "out"]):
        assert "no-such-agent" in run(*words, "--agent", "mistyped", code=1)
    assert "no-such-agent" in run("sessions", "list", "mistyped", code=1)
    assert "no-such-user" in run("user", "disable", "mistyped", code=1)
    assert "mistyped" not in run("user", "list")
    assert "one of:" in run("handoff", "list", "--state", "stuck", code=1)


def test_setup_beside_a_running_service_keeps_its_address(service):
    service.fleet("setup", FLEET_URL="")
    assert service.url in (service.home / "client.json").read_text()


def test_bash_completes_an_agents_name(service, run):
    run("agent", "add", "completed", "--runtime", "manual")
    script = run("completion", "bash")
    [function] = re.findall(r"^complete .*-F (\S+)", script, re.MULTILINE)
    press_tab = f"COMP_WORDS=(fleet send complet); COMP_CWORD=2; {function}; echo $COMPREPLY"
    offered = subprocess.check_output(
        [shutil.which("bash")], input=f"{script}\n{press_tab}", env=service.env, text=True
    )
    assert offered.strip() == "completed"
