import json
import random
import re
import socket
import subprocess
import sys
import warnings

import pytest

from fleet.home import fleet_program
from fleet.hooks import host_files
from fleet.terminal import patterns
from fleet.terminal.gates import TOO_SLOW, Rule, matching_gates
from fleet.terminal.lineage import ancestors
from handoffs.memory import gates

ENDLESS = r"^(\w|\w\w|\s)+$"
COMMAND = "git commit " + "a" * 200 + "!"


def rule(number, pattern, regex=True):
    return Rule(id=number, pattern=pattern, regex=regex, directive="No force pushes.")


def add_gate(operator, pattern, status=201):
    body = {"agent": "agent-1", "text": "No force pushes.", "tag": "hard"}
    path = f"/directives/{operator.call('/directives', body)['id']}/gates"
    return operator.call(path, {"pattern": pattern, "regex": True}, status)


def test_a_pattern_with_nested_repeats_still_tells_commands_apart(agent, operator):
    add_gate(operator, r"git (\S+\s*)*--force")
    harmless = "git commit -m 'Round the cart to whole cents and add tests'"
    assert not agent.event("tool", command=harmless)["deny"]
    assert "No force pushes." in agent.event("tool", command="git push origin --force")["deny"]


def test_a_gate_in_doubt_denies_says_so_and_can_be_unlocked(agent, operator):
    gate = add_gate(operator, ENDLESS)
    add_gate(operator, "push.*--force")
    assert "took too long to match" in agent.event("tool", command=COMMAND)["deny"]
    operator.call(f"/gates/{gate['id']}/unlock")
    assert not agent.event("tool", command=COMMAND)["deny"]


def test_with_the_server_down_the_hook_denies_in_doubt_too(agent, operator, tmp_path, monkeypatch):
    monkeypatch.setenv("FLEET_HOME", str(tmp_path))
    add_gate(operator, ENDLESS)
    gates.write_local(agent.holder.pk)
    ancestor, _ = next(iter(ancestors()))
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        host_files.write_identity(ancestor, url=url, token="none", agent="agent-1")
        payload = json.dumps({"tool_name": "Bash", "tool_input": {"command": COMMAND}})
        hook = [fleet_program(), "hook", tmp_path, "claude", "PreToolUse"]
        output = subprocess.check_output(hook, input=payload, text=True, timeout=60)
    assert json.loads(output)["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert "took too long to match" in output


def test_plain_gates_do_not_load_the_regex_package():
    program = (
        "import json, sys; from fleet.terminal import gates;"
        f"gates.matching_gates([{rule(1, '--force', regex=False)}], 'git push');"
        "print(json.dumps(list(sys.modules)))"
    )
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", program]))
    assert "regex" not in loaded


def test_many_slow_gates_share_one_budget(monkeypatch):
    allowed = []
    search = patterns.search

    def recording(pattern, text, seconds):
        allowed.append(seconds)
        return search(pattern, text, seconds)

    monkeypatch.setattr(patterns, "search", recording)
    found = matching_gates([rule(number, ENDLESS) for number in range(500)], COMMAND)
    assert [gate["undecided"] for gate in found] == [TOO_SLOW] * 500
    assert sum(allowed) < 0.3


def test_a_certain_match_is_named_before_one_in_doubt():
    found = matching_gates([rule(1, ENDLESS), rule(2, "git  COMMIT", regex=False)], COMMAND)
    assert [gate["id"] for gate in found] == [2, 1]


@pytest.mark.parametrize("pattern", ["((a{1000}){1000}){1000}", "a{4000000000}", "push\\ "])
def test_a_pattern_that_could_not_be_run_is_refused(agent, operator, pattern):
    assert add_gate(operator, pattern, 422)["code"] == "bad-pattern"


@pytest.mark.parametrize(
    ("pattern", "command", "found"),
    [
        (r"rm -rf \${d}", "rm -rf ${d}", True),
        (r"rm -rf \${d}", "rm -rf build", False),
        ("xargs -I{s}", "xargs -0", False),
        ("rm [[:alpha:]]", "rm x", False),
        (r"\d{2,}x{,2}[{]\N{DIGIT ONE}", "12x{1", True),
    ],
)
def test_a_pattern_gains_no_syntax_from_the_regex_package(pattern, command, found):
    assert patterns.search(pattern, command, seconds=5) == found


def test_patterns_mean_what_they_mean_to_re():
    chance = random.Random(1)
    pieces = [
        r"a",
        r"d",
        r"e",
        r"[",
        r"]",
        r"^",
        r"{",
        r"}",
        r",",
        r"1",
        r"(",
        r")",
        r"|",
        r"+",
        r"*",
        r"?",
        r".",
        r"-",
        r"\[",
        r"\b",
        r"\w",
        r"[:alpha:]",
        r"{e<=1}",
        r"{d}",
        r"{1,2}",
    ]
    compared = 0
    for _ in range(3000):
        pattern = "".join(chance.choices(pieces, k=chance.randint(1, 6)))
        try:
            with warnings.catch_warnings(action="ignore"):
                expected = re.compile(pattern, re.IGNORECASE)
        except re.error:
            continue
        for text in ("", "A", "d1 e", "a{d}", "[a]", "{,}", ":]", "x-"):
            assert patterns.search(pattern, text, 5) == bool(expected.search(text)), (pattern, text)
        compared += 1
    assert compared > 1000
