"""Following the real CLIs' files, judged by what was typed and what their mock model reported."""

import json
import subprocess
import sys

import pytest

from fleet.terminal import runtimes
from tests.support import until
from tests.support.panes import Real

TOTALS = """
import django, json
django.setup()
from django.db.models import Sum
from handoffs.models import ModelReply
print(json.dumps(ModelReply.objects.aggregate(Sum("input"), Sum("output"))))
"""


def entries_of(agent, *kinds):
    found = agent.service.api.every(f"/agents/{agent.name}/transcript")
    return [entry for entry in found if entry["kind"] in kinds]


def said(agent):
    return [entry["text"] for entry in entries_of(agent, "prompt", "answer")]


def stored_tokens(service):
    env = service.env | {"DJANGO_SETTINGS_MODULE": "fleet.config.settings"}
    printed = subprocess.check_output([sys.executable, "-c", TOTALS], env=env)
    return tuple(json.loads(printed).values())


@pytest.mark.shows("Transcripts and cost")
def test_all_that_is_said_is_kept_once_across_a_killed_worker_a_compaction_and_a_clear(
    parts, runtime
):
    agent = Real(parts, runtime)
    expected = []

    def turn(answer):
        agent.type(f"SAY {answer}")
        agent.turn_with(answer)
        until(lambda: agent.screen().count(answer) >= 2, 30, agent.screen)
        expected.extend([f"SAY {answer}", answer])

    def is_all_in_the_log():
        until(lambda: said(agent) == expected, 30, lambda: f"{said(agent)}\n{parts.log()}")

    turn("alpha")
    is_all_in_the_log()
    parts.stop("worker")
    turn("bravo")
    parts.start("worker")
    turn("charlie")
    is_all_in_the_log()
    # A runtime may write a reply's tokens after its text.
    until(lambda: stored_tokens(parts) == (3 * 1200, 3 * 20), 30, lambda: stored_tokens(parts))

    agent.send(runtimes.get(runtime).commands["compact"], force=True)
    until(lambda: entries_of(agent, "compaction"), 30, agent.screen)
    turn("delta")
    agent.send(runtimes.get(runtime).commands["clear"], force=True)
    until(lambda: "delta" not in agent.screen(), 30, agent.screen)
    turn("echo")
    is_all_in_the_log()

    [compaction] = entries_of(agent, "compaction")
    assert "MOCK-SUMMARY" in compaction["text"]
    prompts = entries_of(agent, "prompt")
    assert all(prompt["by_person"] for prompt in prompts)
    assert prompts[0]["session"] == prompts[2]["session"] < prompts[4]["session"]
    assert "Traceback" not in parts.log()
